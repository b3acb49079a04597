#include "app/control/prometheus.hpp"

#include <fmt/core.h>

#include <functional>
#include <map>

#include "base/text.hpp"

namespace brood::app {

std::string to_prometheus(const AppStatus& app) {
  const auto label = detail::replace_all(detail::replace_all(app.name, "\\", "\\\\"), "\"", "\\\"");
  std::string text;
  const auto describe = [&](std::string_view name, std::string_view help) {
    text += fmt::format("# HELP brood_{0} {1}\n# TYPE brood_{0} {2}\n", name, help,
                        name.ends_with("_total") ? "counter" : "gauge");
  };
  const auto of_app = [&](std::string_view name, std::string_view help, auto value) {
    describe(name, help);
    text += fmt::format("brood_{}{{app=\"{}\"}} {}\n", name, label, value);
  };
  // During a reload a slot has two workers, and a series must have one value.
  std::map<int, const WorkerStatus*> slots;
  for (const auto& worker : app.workers) {
    if (!slots.contains(worker.slot) || worker.state == "serving") slots[worker.slot] = &worker;
  }
  const auto of_workers = [&](std::string_view name, std::string_view help, auto field) {
    describe(name, help);
    for (const auto& [slot, worker] : slots)
      text += fmt::format("brood_{}{{app=\"{}\",worker=\"{}\"}} {}\n", name, label, slot, std::invoke(field, *worker));
  };
  of_app("uptime_seconds", "How long the supervisor has run.", app.uptime);
  of_app("memory_bytes", "The supervisor's resident memory.", app.memory);
  of_app("workers_serving", "Workers that are ready and get clients.", app.serving());
  of_app("reloads_total", "Reloads that succeeded.", app.reloads);
  of_app("reload_failures_total", "Reloads that failed.", app.failed_reloads);
  of_app("dropped_lines_total", "Lines of output that could not be written.", app.dropped_lines);
  of_workers("worker_uptime_seconds", "How long the worker has run.", &WorkerStatus::uptime);
  of_workers("worker_restarts_total", "How often the slot has lost a worker.", &WorkerStatus::restarts);
  of_workers("worker_errors_total", "Requests that got a 5xx, or that the worker hung up on.",
             [](const WorkerStatus& worker) { return worker.errors.value_or(0); });
  of_workers("worker_cpu_seconds_total", "The worker's CPU time.", &WorkerStatus::cpu_time);
  of_workers("worker_memory_bytes", "The worker's resident memory.", &WorkerStatus::memory);
  of_workers("worker_loop_delay_seconds", "How long the worker's loop took to answer.",
             [](const WorkerStatus& worker) { return worker.loop_delay.value_or(0); });
  return text;
}

}  // namespace brood::app
