#include "app/upgrade/successor.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <brood/core/join.hpp>

#include "base/seconds.hpp"
#include "io/pairs.hpp"
#include "process/process_ended.hpp"

namespace brood::app {
namespace {

// Not the library's `spawn`, whose child is reaped and ended with its loop, and has at most 32 descriptors.
pid_t run_successor(std::string program, int link, const Handover& handover) {
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  auto kept = handover.descriptors();
  kept.push_back(link);
  for (const int number : kept) posix_spawn_file_actions_adddup2(&actions, number, number);
  posix_spawnattr_t attributes{};
  posix_spawnattr_init(&attributes);
  // With no signal blocked, and where Ctrl-C reaches it only through a guardian.
  const short group = handover.current.launch.detach ? POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP;
  posix_spawnattr_setflags(&attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | group));
  std::string command = "succeed";
  auto number = std::to_string(link);
  // systemd does not wait for a main process that was not its child when it was named: at a stop it kills it at once.
  std::string orphan = "--orphan";
  const bool tells_manager = !handover.invocation.manager.notify_socket.empty();
  const std::array<char*, 5> words{program.data(), command.data(), number.data(),
                                   tells_manager ? orphan.data() : nullptr, nullptr};
  pid_t pid = 0;
  const int code = posix_spawn(&pid, program.c_str(), &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) throw Error(static_cast<std::errc>(code), "cannot run", program);
  return pid;
}

Task<> fail_if_stopped(detail::Supervisor& supervisor) {
  while (!supervisor.is_stopping()) co_await supervisor.next_step();
  throw Error(std::errc::operation_canceled, "the upgrade was called off", "", "the app is stopping");
}

Task<> give_up_clients(detail::Primary& primary) {
  primary.set_active(false);
  co_await within(primary.idle(), std::chrono::seconds(5));
}

}  // namespace

Successor::Successor(const std::string& program, Handover handover) : handover_(std::move(handover)) {
  auto [own, theirs] = detail::open_socket_pair();
  link_ = Channel(Stream(std::move(own)));
  pid_ = run_successor(program, theirs.get(), handover_);
}

Task<std::vector<detail::WorkerPtr>> Successor::hand_over(detail::Primary& primary, detail::Supervisor& supervisor,
                                                          const Function<std::string()>& last_lines) {
  std::optional<Error> failure;
  try {
    co_await race(give_orders(primary, supervisor, last_lines), fail_if_stopped(supervisor));
    co_return retired_;
  } catch (const Error& error) {
    failure = error;
  }
  // Two copies must not run at once, so its workers go before these come back.
  const auto& rules = supervisor.rules();
  if (!handover_.slots.stop_first) primary.set_active(true);
  const auto ending = co_await dismiss(rules.drain_timeout + rules.kill_timeout);
  primary.set_active(true);
  primary.end_loan();
  supervisor.refill();
  if (failure->code() != std::errc::broken_pipe) throw Error(*failure);
  throw Error(std::errc::no_child_process, "the new binary did not take over", "", "it " + ending);
}

Task<> Successor::give_orders(detail::Primary& primary, detail::Supervisor& supervisor,
                              const Function<std::string()>& last_lines) {
  const auto rules = supervisor.rules();
  co_await order("prepare", escape_bytes(handover_), rules.ready_timeout);
  if (handover_.slots.stop_first) {
    co_await give_up_clients(primary);
    retired_ = supervisor.vacate(detail::Departure::restarting);
    while (!supervisor.drivers().empty()) co_await supervisor.next_step();
  }
  // It keeps a shorter limit itself, and then says why.
  co_await order("start", nullptr, 2 * rules.ready_timeout + rules.min_uptime);
  primary.set_active(false);
  co_await order("take over", escape_bytes(last_lines()), rules.ready_timeout);
}

Task<> Successor::order(std::string name, Value detail, Duration limit) {
  link_.send(Object{{"order", std::move(name)}, {"detail", std::move(detail)}});
  std::optional<std::optional<Message>> answer;
  try {
    answer = co_await within(link_.receive(), limit);
  } catch (const Error&) {  // It has died without reading the order, or is no Brood at all.
    answer.emplace();
  }
  if (!answer)
    throw Error(std::errc::timed_out, "the new binary did not take over", "",
                fmt::format("it gave no answer in {} s", detail::in_seconds(limit)));
  if (!*answer) throw Error(std::errc::broken_pipe, "reach", "the new supervisor");
  if (const auto pid = (*answer)->value["pid"].as<std::optional<pid_t>>(); pid && *pid != pid_)
    waitpid(std::exchange(pid_, *pid), nullptr, 0);
  if (const auto& cause = (*answer)->value["error"]; cause.is<std::string>())
    throw Error(std::errc::no_child_process, "the new binary did not take over", "", cause.get<std::string>());
}

Task<std::string> Successor::dismiss(Duration patience) {
  link_ = {};
  const auto ended = co_await within(detail::process_ended(pid_), patience);
  if (!ended) kill(pid_, SIGKILL);
  co_await detail::process_ended(pid_);
  int status = 0;
  waitpid(pid_, &status, 0);
  co_return status == 0 ? "has ended" : detail::from_wait_status(status).to_string();
}

Task<> Successor::stopping() {
  try {
    co_await link_.receive();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has died.
  }
}

}  // namespace brood::app
