#include <brood/base/error.hpp>
#include <brood/core/stop.hpp>
#include <brood/thread/worker.hpp>

#include "base/scope_exit.hpp"
#include "core/doorbell.hpp"
#include "core/mailbox.hpp"
#include "thread/this_thread.hpp"

namespace brood::detail {
namespace {

constexpr int failure_code = 1;

constinit thread_local int code_when_idle = 0;

/// What the worker's thread tells its parent.
struct WorkerReport {
  std::atomic<bool> online = false;
  /// `code` and `error` are set. The worker's port closes only after this, unless its body closes it.
  std::atomic<bool> finished = false;
  /// Nothing is left to do but return, so a join will not block.
  std::atomic<bool> leaving = false;
  int code = 0;
  std::exception_ptr error;
  Doorbell changed;

  void announce(std::atomic<bool>& fact) noexcept {
    fact.store(true);
    changed.ring();
  }
};

Task<> exit_when_terminated() {
  const auto token = worker_stop_token();
  co_await stopped(token, {.referenced = false});
  Loop::current().fail(std::make_exception_ptr(WorkerExit{failure_code}));
}

void run_worker(WorkerReport& report, const Function<Task<int>()>& body) {
  try {
    if (worker_stop_token().stop_requested()) throw WorkerExit{failure_code};
    report.code = run([&] {
      background(exit_when_terminated());
      report.announce(report.online);
      return body();
    });
    if (code_when_idle != 0) report.code = code_when_idle;
    // A body that saw its token and returned was terminated all the same.
    if (worker_stop_token().stop_requested()) report.code = failure_code;
  } catch (const WorkerExit& exit) {
    report.code = exit.code;
  } catch (...) {
    report.code = failure_code;
    report.error = std::current_exception();
  }
  report.finished.store(true);
}

}  // namespace

int& exit_code_when_idle() noexcept { return code_when_idle; }

class AnyWorker::State {
 public:
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  /// Still running only if its handle outlived the loop.
  ~State() {
    stop.request_stop();
    if (thread.joinable()) thread.join();
  }

  static Task<> tell_events(std::shared_ptr<State> self) {
    auto& report = *self->report;
    const auto started = [&] { return report.online.load() || report.leaving.load(); };
    // The handle may outlive this loop.
    const ScopeExit release([&] { self->keep_alive.set(false); });
    co_await report.changed.until(started);
    self->announce_online();
    co_await self->joined();
    const bool listening = self->messages->emit_arrived();
    auto& events = self->messages->events();
    if (report.error && events.error.emit(report.error)) self->failure_seen = true;
    // One who only listens has no call to be told through.
    if (report.error && listening && self->waiters == 0 && !std::exchange(self->failure_seen, true))
      std::rethrow_exception(report.error);
    self->exited = true;
    self->keep_alive.set(false);
    self->exit_told.notify_all();
    events.exit.emit(report.code);
  }

  static Task<> join_dropped(std::shared_ptr<State> self) {
    const KeepAlive until_joined(true);
    co_await self->joined();
  }

  Task<> joined() {
    const auto leaving = [this] { return report->leaving.load(); };
    co_await report->changed.until(leaving);
    if (thread.joinable()) thread.join();
  }

  void announce_online() {
    if (report->online.load() && !std::exchange(online_told, true)) messages->events().online.emit();
  }

  void rethrow_failure() {
    if (!report->finished.load() || !report->error) return;
    failure_seen = true;
    std::rethrow_exception(report->error);
  }

  std::shared_ptr<WorkerReport> report = std::make_shared<WorkerReport>();
  std::shared_ptr<Messages> messages;
  AnyPort port;
  std::stop_source stop;
  std::thread thread;
  KeepAlive keep_alive;
  Condition exit_told;
  int id = 0;
  int waiters = 0;
  bool online_told = false;
  bool exited = false;
  bool failure_seen = false;
};

void AnyWorker::start(const WorkerOptions& options, std::shared_ptr<Messages> messages, AnyPort ours, AnyPort theirs,
                      Function<Task<int>()> body) {
  const auto state = std::make_shared<State>();
  state->keep_alive.set(true);
  state->messages = std::move(messages);
  state->port = std::move(ours);
  auto env = options.share_env ? ThreadEnv::current()
                               : std::make_shared<ThreadEnv>(options.env ? *options.env : Env::current());
  auto identity = ThreadIdentity::make(std::move(env), state->stop.get_token());
  state->id = identity.id;
  state->thread = start_thread(std::move(identity),
                               [report = state->report, theirs = std::move(theirs), body = std::move(body)]() mutable {
                                 run_worker(*report, body);
                                 body = {};
                                 theirs = {};
                                 report->announce(report->leaving);
                               });
  state_ = state;
  background(State::tell_events(state));
}

AnyWorker& AnyWorker::operator=(AnyWorker&& other) noexcept {
  AnyWorker replaced;
  replaced.state_ = std::exchange(state_, std::move(other.state_));
  return *this;
}

AnyWorker::~AnyWorker() {
  if (!state_) return;
  auto& state = *state_;
  auto& [online, error, exit] = state.messages->events();
  online.clear();
  error.clear();
  exit.clear();
  state.messages->stop_listening();
  const bool unseen = state.report->finished.load() && state.report->error && !state.failure_seen;
  state.failure_seen = true;
  state.stop.request_stop();
  Loop* loop = Loop::find();
  if (loop == nullptr) return;
  if (unseen && std::uncaught_exceptions() == 0) loop->fail(state.report->error);
  if (state.thread.joinable()) loop->clean_up(State::join_dropped(state_));
}

const std::shared_ptr<AnyWorker::State>& AnyWorker::state() const {
  if (!state_) throw Error(std::errc::no_such_process, "use", "a worker", "the handle is empty");
  return state_;
}

AnyWorker::Messages& AnyWorker::messages() const { return *state()->messages; }

void AnyWorker::announce_online(State& state) { state.announce_online(); }

void AnyWorker::rethrow_failure_of(State& state) { state.rethrow_failure(); }

int AnyWorker::thread_id() const { return state()->id; }

Task<int> AnyWorker::wait() const {
  const auto self = state();
  ++self->waiters;
  const ScopeExit leave([&] { --self->waiters; });
  while (!self->exited) co_await self->exit_told;
  self->rethrow_failure();
  co_return self->report->code;
}

Task<int> AnyWorker::terminate() const {
  state()->stop.request_stop();
  ref();
  return wait();
}

void AnyWorker::unref() const {
  state()->keep_alive.set(false);
  state_->port.unref();
}

void AnyWorker::ref() const {
  state()->keep_alive.set(!state_->exited);
  state_->port.ref();
}

}  // namespace brood::detail
