#include "app/system/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/blocking_call.hpp"

namespace brood::app {
namespace {

void change_record(const std::string& state_name, const std::string& name, void (*change)(AppRecord&)) {
  AppRecord record;
  record.name = name;
  record.state_name = state_name;
  try {
    record = read_record(record.file());
  } catch (const Error&) {
    return;  // Most such apps have none.
  }
  change(record);
  write_record(std::move(record));
}

}  // namespace

AppRecord record_of(const Releases& releases, const detail::Fleet& fleet) {
  const auto& current = releases.current;
  AppRecord record;
  record.state_name = current.store.state_name;
  record.launch = current.launch();
  if (releases.rejected && releases.rejected->release != current.release) {
    record.refused_release = releases.rejected->release;
    record.last_good = ReleasePin::of(current);
  }
  if (fleet.slots().size() != current.workers) record.workers = static_cast<unsigned>(fleet.slots().size());
  record.is_store_on_redis = current.store.redis.has_value();
  record.state = AppRecord::wanted;
  if (!fleet.has_finished()) return record;
  const auto has_failed = [](const detail::Fleet::Slot& slot) { return slot.last_result && !slot.last_result->ok; };
  const auto failed = std::ranges::find_if(fleet.slots(), has_failed);
  const auto& result = *(failed != fleet.slots().end() ? *failed : fleet.slots().front()).last_result;
  record.result = result.why;
  // A server that was given up, as while its database was away, is tried again at the next boot.
  if (result.ok || !current.rules.restart.restarts) record.state = result.ok ? AppRecord::finished : AppRecord::failed;
  return record;
}

void Recorder::save(AppRecord record) {
  queue([record = std::move(record)] { write_record(record); });
}

void Recorder::mark_stopped(const std::string& state_name, const std::string& name) {
  queue([=] { change_record(state_name, name, [](AppRecord& record) { record.state = AppRecord::stopped; }); });
}

void Recorder::mark_as_unit(const std::string& state_name, const std::string& name) {
  queue([=] { change_record(state_name, name, [](AppRecord& record) { record.has_unit = true; }); });
}

void Recorder::queue(Function<void()> write) {
  pending_.push_back(std::move(write));
  if (!std::exchange(is_writing_, true)) writing_.add(write_pending());
}

Task<> Recorder::write_pending() {
  while (!pending_.empty()) {
    auto writing = detail::run_blocking(std::move(pending_.front()));
    pending_.pop_front();
    try {
      co_await writing;
    } catch (const std::exception& error) {
      notice.emit(
          fmt::format("`brood start` and `brood resurrect` may get this app wrong: could not {}", error.what()));
    }
  }
  is_writing_ = false;
}

}  // namespace brood::app
