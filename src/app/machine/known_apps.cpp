#include "app/machine/known_apps.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/app_name.hpp"
#include "process/shell_quoting.hpp"

namespace brood::app {
namespace {

std::string describe_apps(std::string_view lead, const std::vector<KnownApp*>& apps) {
  std::vector<std::string> names;
  std::ranges::transform(apps, std::back_inserter(names), &KnownApp::name);
  return fmt::format("{}: {}", lead, fmt::join(names, ", "));
}

/// Without HOME there is no state folder, and so no record.
RecordList records_if_any() {
  try {
    return read_records();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

AppConnection& KnownApp::supervisor() {
  if (running) return *running;
  throw Error(std::errc::no_such_process, name, "is not running",
              fmt::format("`brood start {}` starts it", detail::quoted_for_shell(name)));
}

Task<std::optional<Value>> KnownApp::ask_if_running(const ControlRequest& request) {
  if (!running) co_return std::nullopt;
  if (auto answer = co_await running->ask_unless_ended(request)) co_return answer;
  running.reset();
  if (record && !exists(record->file())) record.reset();
  if (record) record = read_record(record->file());
  co_return std::nullopt;
}

AppRecord& KnownApp::remembered() {
  if (record) return *record;
  throw Error(std::errc::no_such_process, name, "", "it has stopped");
}

Task<KnownApps> KnownApps::list() {
  KnownApps known;
  auto connections = co_await connect_to_apps();
  for (auto& connection : connections) known.apps_.push_back({connection.name, std::move(connection), {}});
  auto records = records_if_any();
  known.faults = std::move(records.faults);
  for (auto& record : records.apps) {
    const auto same = std::ranges::find(known.apps_, detail::tidy_name(record.name),
                                        [](const KnownApp& app) { return detail::tidy_name(app.name); });
    auto& app = same != known.apps_.end() ? *same : known.apps_.emplace_back(KnownApp{record.name, {}, {}});
    app.record = std::move(record);
  }
  std::ranges::sort(known.apps_, {}, &KnownApp::name);
  co_return known;
}

KnownApp* KnownApps::find(const std::string& name) {
  auto found = std::ranges::find(apps_, name, &KnownApp::name);
  // A name with nothing to make a file's name from gets "app", and must not find the app that is really called that.
  if (const auto tidy = detail::tidy_name(name); found == apps_.end() && tidy != detail::tidy_name(""))
    found = std::ranges::find(apps_, tidy, [](const KnownApp& app) { return detail::tidy_name(app.name); });
  if (found == apps_.end())
    found = std::ranges::find_if(
        apps_, [&](const KnownApp& app) { return app.running && std::to_string(app.running->pid) == name; });
  return found == apps_.end() ? nullptr : &*found;
}

KnownApp& KnownApps::get(const std::string& name) {
  if (auto* app = find(name)) return *app;
  const auto running = all(is_running);
  if (name.empty() && running.size() == 1) return *running.front();
  if (name.empty() && apps_.size() == 1) return apps_.front();
  auto others = running.empty() ? "none is running" : describe_apps("these are running", running);
  if (const auto rest = all([](const KnownApp& app) { return !app.running; }); !rest.empty())
    others += describe_apps("; these are remembered", rest);
  for (const auto& fault : faults) others += "\n" + fault;
  if (!name.empty()) throw Error(std::errc::no_such_process, "there is no app named", name, others);
  throw Error(std::errc::no_such_process, apps_.empty() ? "there is no app" : "name the app", "", others);
}

std::vector<KnownApp*> KnownApps::select(const std::vector<std::string>& names, Filter is_in_all) {
  if (names.empty()) return {&get("")};
  std::vector<KnownApp*> chosen;
  for (const auto& name : names) {
    for (auto* app : name == "all" && find(name) == nullptr ? all(is_in_all) : std::vector{&get(name)}) {
      if (std::ranges::count(chosen, app) == 0) chosen.push_back(app);
    }
  }
  return chosen;
}

std::vector<KnownApp*> KnownApps::all(Filter is_wanted) {
  std::vector<KnownApp*> chosen;
  for (auto& app : apps_) {
    if (is_wanted(app)) chosen.push_back(&app);
  }
  return chosen;
}

}  // namespace brood::app
