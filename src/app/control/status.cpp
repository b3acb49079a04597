#include "app/control/status.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/local_time.hpp"
#include "base/text.hpp"

namespace brood::app {
namespace {

std::string painted_state(const std::string& state, int width, bool coloured) {
  const auto padded = fmt::format("{:{}}", state, width);
  return coloured ? fmt::format("\033[{}m{}\033[0m", state == "serving" || state == "running" ? 32 : 33, padded)
                  : padded;
}

/// In four characters at most: "950", "9.5k", "95k", "1.2M".
std::string brief_number(std::optional<double> number) {
  if (!number) return "-";
  if (*number < 999.5) return fmt::format("{:.0f}", *number);
  const bool is_millions = *number >= 999'500;
  const double scaled = *number / (is_millions ? 1e6 : 1e3);
  return fmt::format("{:.{}f}{}", scaled, scaled < 9.95 ? 1 : 0, is_millions ? 'M' : 'k');
}

std::string table_row(const WorkerStatus& worker, bool coloured) {
  auto row =
      fmt::format("  {:>4} {:>7}  {} {:>7} {:>8} {:>4.0f}% {:>5} MB {:>7} {:>5} {:>6}\n", worker.slot,
                  worker.pid ? std::to_string(*worker.pid) : "-", painted_state(worker.state, 9, coloured),
                  worker.pid ? detail::brief_time(worker.uptime) : "-", worker.restarts, worker.cpu * 100,
                  worker.memory >> 20U, worker.loop_delay ? brief_number(*worker.loop_delay * 1000) + " ms" : "-",
                  brief_number(worker.requests_per_second), brief_number(worker.errors));
  if (worker.requests) row += fmt::format("{:16}{} in progress\n", "", detail::count_of(*worker.requests, "request"));
  if (worker.last_result)
    row +=
        fmt::format("{:16}last run {}, at {}\n", "", *worker.last_result, detail::local_time(*worker.last_result_time));
  return row;
}

std::string canary_row(std::string_view title, const ReleaseStatus& side) {
  const auto in_ms = [](double seconds) { return fmt::format("{:.{}f} ms", seconds * 1000, seconds < 0.01 ? 1 : 0); };
  return fmt::format("  {:7} {:>4.3g}% {:>8} {:>6} {:>5.1f}% {:>8} {:>10}  {}\n", title, side.share * 100,
                     brief_number(side.requests), brief_number(side.errors),
                     side.errors * 100 / std::max(side.requests, 1.0),
                     side.mean_latency ? in_ms(*side.mean_latency) : "-",
                     side.p99_latency ? in_ms(*side.p99_latency) : "-", side.release);
}

std::string describe_remembered(const AppStatus& app, bool coloured) {
  auto text = fmt::format("{}: {}", app.name, painted_state(app.state, 1, coloured));
  if (app.result_time) text += " at " + detail::local_time(*app.result_time);
  if (app.result) text += "\n  result   " + *app.result;
  if (app.log) text += "\n  log      " + *app.log;
  return text + "\n";
}

std::string graph_of(std::string_view title, const std::vector<double>& values, std::string_view latest) {
  constexpr std::array bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const double top = std::ranges::max(values);
  auto line = fmt::format("  {:7}{:>7} ", title, latest);
  for (const double value : values)
    line += bars.at(top > 0 ? static_cast<std::size_t>(std::ceil(std::max(value, 0.0) / top * 7)) : 0);
  return line + "\n";
}

}  // namespace

std::size_t AppStatus::serving() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      workers, [](const WorkerStatus& worker) { return worker.state == "serving" || worker.state == "probation"; }));
}

std::string to_table(const AppStatus& app, bool coloured) {
  if (app.pid == 0) return describe_remembered(app, coloured);
  auto text = fmt::format("{}: {}, pid {}, up {}", app.name, painted_state(app.state, 1, coloured), app.pid,
                          detail::brief_time(app.uptime));
  if (app.dropped_lines > 0) text += fmt::format(", {} lines dropped", app.dropped_lines);
  std::set<std::string> addresses;
  for (const auto& worker : app.workers) addresses.insert(worker.addresses.begin(), worker.addresses.end());
  for (const auto& address : addresses) text += "\n  listens  " + address;
  if (app.log) text += "\n  log      " + *app.log;
  if (app.metrics) text += "\n  metrics  " + *app.metrics;
  if (app.store && app.store != "disk") text += "\n  store    " + *app.store;
  if (app.next_run) text += "\n  next run " + detail::local_time(*app.next_run);
  if (app.dispatch) {
    text += fmt::format("\n  clients  {}, with {} waiting for a worker", app.dispatch->clients,
                        detail::count_of(app.dispatch->queued, "request"));
  }
  if (app.linked_release && !app.canary)
    text += fmt::format("\n  runs     {}\n  but its link points to {}", *app.release, *app.linked_release);
  text += "\n  SLOT     PID  STATE      UPTIME RESTARTS   CPU   MEMORY   DELAY REQ/S ERRORS\n";
  for (const auto& worker : app.workers) text += table_row(worker, coloured);
  if (app.canary) {
    text += fmt::format("  {:7} SHARE REQUESTS ERRORS   RATE     MEAN P99 WITHIN  RELEASE\n", "") +
            canary_row("old", app.canary->old) + canary_row("canary", app.canary->fresh);
  }
  if (app.advice) text += "  " + detail::replace_all(*app.advice, "; ", ";\n  ") + "\n";
  return text;
}

std::string to_graphs(const RecentLoad& recent) {
  const auto& [requests, errors, cpu, memory] = recent;
  if (cpu.empty()) return "";
  return graph_of("req/s", requests, brief_number(requests.back())) +
         graph_of("errors", errors, brief_number(errors.back())) +
         graph_of("CPU", cpu, fmt::format("{:.0f}%", cpu.back() * 100)) +
         graph_of("memory", memory, brief_number(memory.back() / 0x1p20) + " MB");
}

}  // namespace brood::app
