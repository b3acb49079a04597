#include "app/upgrade/predecessor.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>

#include <algorithm>

#include "process/process_ended.hpp"

namespace brood::app {

Predecessor::Predecessor(Fd link) {
  if (fcntl(link.get(), F_SETFD, FD_CLOEXEC) != 0)
    throw Error(std::errc::bad_file_descriptor, "cannot succeed a supervisor", "",
                "that is for `brood upgrade` to ask");
  link_ = Channel(Stream(std::move(link)));
}

Task<> Predecessor::receive_handover() {
  const auto sent = co_await next_order();
  if (sent["version"].as<int>() != handover_version)
    throw Error(std::errc::not_supported, "it is too old", "", "going back to it needs `brood stop` and a new start");
  handover_ = unescape_bytes(sent).as<Handover>();
  for (const int number : handover_.descriptors()) fcntl(number, F_SETFD, FD_CLOEXEC);
}

Task<> Predecessor::wait_for_start() {
  send(Object());
  co_await next_order();
}

Task<std::string> Predecessor::wait_for_takeover(detail::Primary& primary, detail::Supervisor& supervisor) {
  const auto reporting = report_on_workers(primary, supervisor);
  const auto lines = co_await next_order();
  co_return unescape_bytes(lines).as<std::string>();
}

Task<> Predecessor::report_on_workers(detail::Primary& primary, detail::Supervisor& supervisor) {
  const auto began = Clock::now();
  const auto& fleet = supervisor.fleet();
  const auto wanted = std::ranges::count_if(handover_.addresses, &detail::LentAddress::is_served);
  const auto is_served = [&](const detail::LentAddress& address) {
    return address.is_served && primary.serves(address);
  };
  while (!fleet.last_lost()) {
    const auto waited = Clock::now() - began;
    const auto served = std::ranges::count_if(handover_.addresses, is_served);
    // An app may open some of its ports only when it needs them.
    const bool has_ports = served == wanted || (served > 0 && waited > supervisor.rules().warm_up_timeout());
    if (has_ports && fleet.has_come_up()) co_return send(Object());
    if (!has_ports && waited > supervisor.rules().ready_timeout)
      co_return report_failure("its workers did not open the app's ports");
    co_await supervisor.next_step();
  }
  const auto cause = fmt::format("its worker {} {}", fleet.last_lost()->slot, fleet.last_lost()->life.why);
  const auto errors = co_await supervisor.last_stderr();
  report_failure(errors.empty() ? cause : cause + "\n" + errors);
}

Task<> Predecessor::see_off() {
  send(Object());
  try {
    co_await link_.receive();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has closed the link with a message unread.
  }
}

Task<Value> Predecessor::next_order() {
  const auto message = co_await link_.receive();
  if (!message)
    throw Error(std::errc::not_connected, "the upgrade is over", "", "the old supervisor has called it off");
  co_return message->value["detail"];
}

void Predecessor::send(Object message) {
  message["pid"] = getpid();
  try {
    link_.send(std::move(message));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next wait finds that it has gone.
  }
}

Task<> bind_to_guardian(pid_t guardian) {
  if (const pid_t parent = getppid(); parent != guardian) co_await detail::process_ended(parent);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != guardian) kill(getpid(), SIGTERM);
}

}  // namespace brood::app
