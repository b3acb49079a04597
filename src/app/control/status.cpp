#include "app/control/status.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace brood::app {
namespace {

std::string brief_time(double seconds) {
  const auto whole = static_cast<long>(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  if (whole < 86400) return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
  return fmt::format("{}d{:02}h", whole / 86400, whole / 3600 % 24);
}

std::string painted_state(const std::string& state, int width, bool coloured) {
  const auto padded = fmt::format("{:{}}", state, width);
  return coloured ? fmt::format("\033[{}m{}\033[0m", state == "serving" || state == "running" ? 32 : 33, padded)
                  : padded;
}

std::string last_column(const WorkerStatus& worker) {
  if (worker.requests) return detail::count_of(*worker.requests, "request") + " in progress";
  return worker.addresses.empty() ? "-" : fmt::format("{}", fmt::join(worker.addresses, " "));
}

std::string table_row(const WorkerStatus& worker, bool coloured) {
  return fmt::format("  {:>4} {:>8}  {} {:>7} {:>8} {:>4.0f}% {:>5} MB {:>10}  {}\n", worker.slot,
                     worker.pid ? std::to_string(*worker.pid) : "-", painted_state(worker.state, 9, coloured),
                     brief_time(worker.uptime), worker.restarts, worker.cpu * 100, worker.memory >> 20U,
                     worker.loop_delay ? fmt::format("{:.1f} ms", *worker.loop_delay * 1000) : "-",
                     last_column(worker));
}

}  // namespace

std::size_t AppStatus::serving() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      workers, [](const WorkerStatus& worker) { return worker.state == "serving" || worker.state == "probation"; }));
}

std::string to_table(const AppStatus& app, bool coloured) {
  auto text = fmt::format("{}: {}, pid {}, up {}", app.name, painted_state(app.state, 1, coloured), app.pid,
                          brief_time(app.uptime));
  if (app.log) text += ", log " + *app.log;
  if (app.metrics) text += ", metrics " + *app.metrics;
  if (app.store && app.store != "disk") text += ", store " + *app.store;
  if (app.dropped_lines > 0) text += fmt::format(", {} lines dropped", app.dropped_lines);
  if (app.linked_release)
    text += fmt::format("\n  It runs {}, but its link points to {}", *app.release, *app.linked_release);
  text += "\n  SLOT      PID  STATE      UPTIME RESTARTS   CPU   MEMORY LOOP DELAY  ADDRESSES\n";
  for (const auto& worker : app.workers) text += table_row(worker, coloured);
  return text;
}

}  // namespace brood::app
