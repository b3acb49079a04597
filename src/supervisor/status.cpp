#include "supervisor/status.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

namespace brood::supervisor {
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

std::string table_row(const WorkerStatus& worker, bool coloured) {
  return fmt::format("  {:>4} {:>8}  {} {:>7} {:>8} {:>4.0f}% {:>5} MB {:>10}  {}\n", worker.slot,
                     worker.pid ? std::to_string(*worker.pid) : "-", painted_state(worker.state, 8, coloured),
                     brief_time(worker.uptime), worker.restarts, worker.cpu * 100, worker.memory >> 20U,
                     worker.loop_delay ? fmt::format("{:.1f} ms", *worker.loop_delay * 1000) : "-",
                     worker.addresses.empty() ? "-" : fmt::format("{}", fmt::join(worker.addresses, " ")));
}

}  // namespace

std::size_t AppStatus::serving() const {
  return static_cast<std::size_t>(std::ranges::count(workers, "serving", &WorkerStatus::state));
}

std::string to_table(const AppStatus& app, bool coloured) {
  auto text = fmt::format("{}: {}, pid {}, up {}", app.name, painted_state(app.state, 1, coloured), app.pid,
                          brief_time(app.uptime));
  if (app.log) text += ", log " + *app.log;
  if (app.metrics) text += ", metrics " + *app.metrics;
  if (app.store && app.store != "disk") text += ", store " + *app.store;
  if (app.dropped_lines > 0) text += fmt::format(", {} lines dropped", app.dropped_lines);
  text += "\n  SLOT      PID  STATE     UPTIME RESTARTS   CPU   MEMORY LOOP DELAY  ADDRESSES\n";
  for (const auto& worker : app.workers) text += table_row(worker, coloured);
  return text;
}

// Names need no escaping in a label: they have been tidied.
std::string to_prometheus(const AppStatus& app) {
  std::string text;
  const auto describe = [&](std::string_view name, std::string_view help) {
    text += fmt::format("# HELP brood_{0} {1}\n# TYPE brood_{0} {2}\n", name, help,
                        name.ends_with("_total") ? "counter" : "gauge");
  };
  const auto of_app = [&](std::string_view name, std::string_view help, auto value) {
    describe(name, help);
    text += fmt::format("brood_{}{{app=\"{}\"}} {}\n", name, app.name, value);
  };
  // During a reload a slot has two workers, and a series must have one value.
  std::map<int, const WorkerStatus*> slots;
  for (const auto& worker : app.workers) {
    if (!slots.contains(worker.slot) || worker.state == "serving") slots[worker.slot] = &worker;
  }
  const auto of_workers = [&](std::string_view name, std::string_view help, auto field) {
    describe(name, help);
    for (const auto& [slot, worker] : slots)
      text +=
          fmt::format("brood_{}{{app=\"{}\",worker=\"{}\"}} {}\n", name, app.name, slot, std::invoke(field, *worker));
  };
  of_app("uptime_seconds", "How long the supervisor has run.", app.uptime);
  of_app("memory_bytes", "The supervisor's resident memory.", app.memory);
  of_app("workers_serving", "Workers that are ready and get clients.", app.serving());
  of_app("reloads_total", "Reloads that succeeded.", app.reloads);
  of_app("reload_failures_total", "Reloads that failed.", app.failed_reloads);
  of_app("dropped_lines_total", "Lines of output that could not be written.", app.dropped_lines);
  of_workers("worker_uptime_seconds", "How long the worker has run.", &WorkerStatus::uptime);
  of_workers("worker_restarts_total", "How often the slot has lost a worker.", &WorkerStatus::restarts);
  of_workers("worker_cpu_seconds_total", "The worker's CPU time.", &WorkerStatus::cpu_time);
  of_workers("worker_memory_bytes", "The worker's resident memory.", &WorkerStatus::memory);
  of_workers("worker_loop_delay_seconds", "How long the worker's loop took to answer.",
             [](const WorkerStatus& worker) { return worker.loop_delay.value_or(0); });
  return text;
}

}  // namespace brood::supervisor
