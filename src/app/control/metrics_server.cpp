#include "app/control/metrics_server.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <brood/core/join.hpp>

#include "app/control/merged_metrics.hpp"
#include "app/control/prometheus.hpp"
#include "supervise/worker_request.hpp"

namespace brood::app {
namespace {

constexpr Duration longest_wait_for_worker = std::chrono::seconds(30);

/// From the first of its ports that knows the path, since an app's metrics often have a port of their own.
Task<detail::WorkerReply> ask_worker(std::shared_ptr<detail::WorkerLink> worker, std::string path) {
  detail::WorkerReply reply;
  try {
    const auto ports = detail::http_ports_of(*worker, "");
    for (const auto& port : ports) {
      reply = co_await timeout(detail::get_from_worker(worker, port, path), longest_wait_for_worker);
      if (reply.status != 404) break;
    }
  } catch (const Error& error) {
    reply = {502, "", fmt::format("worker {}: could not {}\n", worker->slot, error.what())};
  }
  co_return reply;
}

/// By slot. While a slot has two, the older one counts.
std::map<int, std::shared_ptr<detail::WorkerLink>> serving_workers(ManagedApp& app) {
  std::map<int, std::shared_ptr<detail::WorkerLink>> workers;
  for (const auto& driver : app.supervisor().drivers()) {
    if (driver.link()->is_admitted() && !driver.worker()->is_paused)
      workers.emplace(driver.link()->slot, driver.link());
  }
  return workers;
}

Task<> ask_all_workers(std::string path, http::Response& response, ManagedApp& app) {
  // Inside Prometheus' usual time-out, so that one blocked worker does not cost the others' figures.
  constexpr Duration patience = std::chrono::seconds(5);
  std::map<int, Task<std::optional<detail::WorkerReply>>> asking;
  for (const auto& [slot, worker] : serving_workers(app)) asking[slot] = within(ask_worker(worker, path), patience);
  MergedMetrics merged;
  for (const auto& entry : asking) {
    const auto reply = co_await entry.second;
    const bool is_good = reply && reply->status == 200 && merged.add(entry.first, reply->body);
    merged.add(entry.first, fmt::format("# HELP brood_worker_scraped Whether the worker gave its metrics.\n# TYPE "
                                        "brood_worker_scraped gauge\nbrood_worker_scraped {:d}",
                                        is_good));
  }
  response.end(merged.text());
}

/// `target` is "N/PATH" or "all/PATH".
Task<> ask_workers(std::string target, http::Response& response, ManagedApp& app) {
  const auto slash = std::min(target.find('/'), target.size());
  const auto path = target.substr(slash);
  if (target.starts_with("all/")) co_return co_await ask_all_workers(path, response, app);
  const auto workers = serving_workers(app);
  const auto worker = std::ranges::find(workers, target.substr(0, slash),
                                        [](const auto& entry) { return std::to_string(entry.first); });
  if (worker == workers.end() || path.empty()) co_return response.status(404).end("there is no such worker\n");
  const auto reply = co_await ask_worker(worker->second, path);
  if (!reply.content_type.empty()) response.set_header("Content-Type", reply.content_type);
  response.status(reply.status).end(reply.body);
}

Task<> answer_scrape(http::Request& request, http::Response& response, ManagedApp& app) {
  constexpr std::string_view workers = "/workers/";
  response.set_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  if (request.method() != "GET" && request.method() != "HEAD") {
    response.status(405).set_header("Allow", "GET, HEAD");
  } else if (request.path() == "/metrics") {
    const auto status = app.status();
    const auto* pool = app.primary().dispatch_pool();
    response.end(to_prometheus(status) + (pool != nullptr ? to_prometheus(status.name, pool->counts()) : ""));
  } else if (request.path() == "/health") {
    const auto status = app.status();
    response.status(status.serving() > 0 && status.state != "stopping" ? 200 : 503);
    response.end(fmt::format("{}, {} serving\n", status.state, status.serving()));
  } else if (request.url().starts_with(workers)) {
    co_await ask_workers(std::string(request.url().substr(workers.size())), response, app);
  } else {
    response.status(404).end("there are /metrics, /health, /workers/N/PATH and /workers/all/PATH\n");
  }
}

}  // namespace

MetricsServer::MetricsServer(Listener listener, ManagedApp& app)
    : fd(listener.fd()), server(std::move(listener), [&app](http::Request& request, http::Response& response) {
        return answer_scrape(request, response, app);
      }) {}

}  // namespace brood::app
