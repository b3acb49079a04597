#include "app/control/history.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include <brood/core/signal.hpp>
#include <brood/io/file.hpp>
#include <brood/value/json.hpp>

#include "base/passwords.hpp"
#include "base/runtime_folder.hpp"
#include "base/seconds.hpp"
#include "base/text.hpp"
#include "cluster/link/stderr_tail.hpp"
#include "core/blocking_call.hpp"

namespace brood::app {
namespace {

constexpr int history_version = 1;
/// Each kind is bounded apart, so that a crash loop cannot push out the deploy that began it.
constexpr long most_of_a_kind = 20;

std::string end_of(std::string_view text) {
  std::string tail;
  detail::keep_tail(tail, text, std::size_t{2} << 10);
  return tail;
}

void append_event(std::vector<HistoryEvent>& events, HistoryEvent event) {
  // Among the deaths since anything else happened.
  for (auto earlier = events.rbegin(); earlier != events.rend() && earlier->slot && event.slot; ++earlier) {
    if (earlier->slot != event.slot) continue;
    const bool is_crash_loop = event.failed && event.time - earlier->time < 60;
    if (!is_crash_loop || earlier->summary != event.summary) break;
    event.count += earlier->count;
    events.erase(std::next(earlier).base());
    break;
  }
  if (std::ranges::count(events, event.kind, &HistoryEvent::kind) >= most_of_a_kind)
    events.erase(std::ranges::find(events, event.kind, &HistoryEvent::kind));
  events.push_back(std::move(event));
}

void append_to_history(const std::filesystem::path& folder, const std::vector<HistoryEvent>& fresh) {
  std::vector<HistoryEvent> events;
  try {
    events = read_history(folder);
  } catch (const Error& error) {
    if (error.code() == std::errc::not_supported) throw;  // One that is damaged is begun again.
  }
  for (const auto& event : fresh) append_event(events, event);
  detail::make_private_folder(folder);
  const auto draft = folder / fmt::format("history.{}.part", getpid());
  write_file_sync(draft, to_json(Object{{"version", history_version}, {"events", events}}));
  rename(draft, history_file(folder));
}

}  // namespace

std::filesystem::path history_file(const std::filesystem::path& state_folder) { return state_folder / "history.json"; }

std::vector<HistoryEvent> read_history(const std::filesystem::path& state_folder) {
  const auto path = history_file(state_folder);
  if (!exists(path)) return {};
  const auto history = from_json(read_file_sync(path));
  if (history["version"] != history_version)
    throw Error(std::errc::not_supported, "cannot read", path.native(), "a newer Brood wrote it");
  return history["events"].as<std::vector<HistoryEvent>>();
}

void History::add(HistoryEvent event) {
  event.time = detail::in_seconds(std::chrono::system_clock::now().time_since_epoch());
  event.summary = detail::without_password(std::move(event.summary));
  if (event.stderr_tail) event.stderr_tail = end_of(*event.stderr_tail);
  if (event.stderr_tail == "") event.stderr_tail.reset();
  append_event(pending_, std::move(event));
  if (!std::exchange(is_writing_, true)) work_.add(write_pending());
}

void History::add_departure(const detail::WorkerPtr& worker) {
  if (worker->was_lost || worker->must_be_killed) work_.add(add_death(worker));
}

Task<> History::add_death(detail::WorkerPtr worker) {
  const auto& seen = worker->seen;
  const bool completed = worker->has_completed();
  HistoryEvent event{.kind = completed ? "completion" : "death",
                     .summary = worker->was_lost ? worker->life.why : worker->life.why + ", and had to be killed",
                     .failed = !completed,
                     .slot = static_cast<int>(worker->slot),
                     .pid = seen.pid,
                     .uptime = detail::in_seconds(worker->life.since - worker->life.started),
                     .exit_code = seen.exit_status.code,
                     .out_of_memory = seen.was_out_of_memory};
  if (seen.exit_status.signal) event.signal = signal_name(*seen.exit_status.signal);
  if (!seen.stack.empty()) event.stack = seen.stack;
  if (seen.stderr_tail && !completed) event.stderr_tail = co_await seen.stderr_tail->read(true);
  add(std::move(event));
}

Task<> History::write_pending() {
  while (!pending_.empty()) {
    auto writing = detail::run_blocking([name = state_name_, events = std::exchange(pending_, {})] {
      append_to_history(detail::state_folder(name), events);
    });
    try {
      co_await writing;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the log has them too.
    }
  }
  is_writing_ = false;
}

Task<> History::flushed() { return work_.wait(); }

Task<std::vector<HistoryEvent>> History::read() {
  co_await flushed();
  co_return read_history(detail::state_folder(state_name_));
}

}  // namespace brood::app
