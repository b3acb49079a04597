#include "app/control/prometheus.hpp"

#include <fmt/core.h>

#include <functional>
#include <map>

#include "base/text.hpp"

namespace brood::app {

namespace {

/// One app's metrics, as they are written.
class MetricsPage {
 public:
  explicit MetricsPage(std::string_view app_name)
      : app_(detail::replace_all(detail::replace_all(app_name, "\\", "\\\\"), "\"", "\\\"")) {}

  void describe(std::string_view name, std::string_view help, std::string_view type = "") {
    if (type.empty()) type = name.ends_with("_total") ? "counter" : "gauge";
    text += fmt::format("# HELP brood_{0} {1}\n# TYPE brood_{0} {2}\n", name, help, type);
  }

  void add_sample(std::string_view name, double value, std::string_view label = "", std::string_view label_value = "") {
    const auto more = label.empty() ? "" : fmt::format(",{}=\"{}\"", label, label_value);
    text += fmt::format("brood_{}{{app=\"{}\"{}}} {}\n", name, app_, more, value);
  }

  template <class Number>
  void add(std::string_view name, std::string_view help, Number value) {
    describe(name, help);
    add_sample(name, static_cast<double>(value));
  }

  void add_histogram(const std::string& name, std::string_view help, const detail::LatencyHistogram& times) {
    describe(name, help, "histogram");
    for (std::size_t bucket = 0; const double bound : detail::LatencyHistogram::bounds)
      add_sample(name + "_bucket", times.count_within(bucket++), "le", fmt::format("{}", bound));
    add_sample(name + "_bucket", times.count(), "le", "+Inf");
    add_sample(name + "_sum", times.sum());
    add_sample(name + "_count", times.count());
  }

  std::string text;

 private:
  std::string app_;
};

}  // namespace

std::string to_prometheus(std::string_view app_name, const detail::front::RequestCounts& counts) {
  MetricsPage page(app_name);
  page.describe("requests_total", "Requests by their status, or none if either side hung up first.");
  for (const auto& [status, count] : counts.by_status)
    page.add_sample("requests_total", count, "code", status == 0 ? "none" : std::to_string(status));
  page.add_histogram("request_duration_seconds", "From a request's head to the end of its response.", counts.latency);
  page.add_histogram("request_queue_seconds", "How long a request waited for a free worker.", counts.queue_time);
  page.add("request_retries_total", "Requests that were sent again because their worker died.", counts.retried);
  page.add("requests_taken_back_total", "Requests that were recovered unread from a worker.", counts.taken_back);
  return page.text;
}

std::string to_prometheus(const AppStatus& app) {
  MetricsPage page(app.name);
  // During a reload a slot has two workers, and a series must have one value.
  std::map<int, const WorkerStatus*> slots;
  for (const auto& worker : app.workers) {
    if (!slots.contains(worker.slot) || worker.state == "serving") slots[worker.slot] = &worker;
  }
  const auto of_workers = [&](std::string_view name, std::string_view help, auto field) {
    page.describe(name, help);
    for (const auto& [slot, worker] : slots)
      page.add_sample(name, static_cast<double>(std::invoke(field, *worker)), "worker", std::to_string(slot));
  };
  page.add("uptime_seconds", "How long the supervisor has run.", app.uptime);
  page.add("memory_bytes", "The supervisor's resident memory.", app.memory);
  page.add("workers_serving", "Workers that are ready and get clients.", app.serving());
  page.add("reloads_total", "Reloads that succeeded.", app.reloads);
  page.add("reload_failures_total", "Reloads that failed.", app.failed_reloads);
  page.add("dropped_lines_total", "Lines of output that could not be written.", app.dropped_lines);
  of_workers("worker_uptime_seconds", "How long the worker has run.", &WorkerStatus::uptime);
  of_workers("worker_restarts_total", "How often the slot has lost a worker.", &WorkerStatus::restarts);
  of_workers("worker_errors_total", "Requests that got a 5xx, or that the worker hung up on.",
             [](const WorkerStatus& worker) { return worker.errors.value_or(0); });
  of_workers("worker_cpu_seconds_total", "The worker's CPU time.", &WorkerStatus::cpu_time);
  of_workers("worker_memory_bytes", "The worker's resident memory.", &WorkerStatus::memory);
  of_workers("worker_loop_delay_seconds", "How long the worker's loop took to answer.",
             [](const WorkerStatus& worker) { return worker.loop_delay.value_or(0); });
  if (app.dispatch) {
    page.add("clients", "Open connections whose requests are dispatched one by one.", app.dispatch->clients);
    page.add("requests_queued", "Requests that wait for a free worker.", app.dispatch->queued);
    page.add("dispatch_threads", "Threads that dispatch requests.", app.dispatch->threads);
  }
  return page.text;
}

}  // namespace brood::app
