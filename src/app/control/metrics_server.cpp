#include "app/control/metrics_server.hpp"

#include <fmt/core.h>

#include <charconv>

#include <brood/core/join.hpp>

#include "app/control/prometheus.hpp"
#include "supervise/worker_request.hpp"

namespace brood::app {
namespace {

constexpr Duration longest_wait_for_worker = std::chrono::seconds(30);

/// `target` is "N/PATH".
Task<> ask_worker(std::string_view target, http::Response& response, ManagedApp& app) {
  int slot = -1;
  const auto* const path = std::from_chars(target.begin(), target.end(), slot).ptr;
  const auto* worker = app.worker_in(slot);
  if (worker == nullptr || path == target.end() || *path != '/')
    co_return response.status(404).end("there is no such worker\n");
  try {
    const auto ports = detail::http_ports_of(*worker->link(), worker->worker()->seen.health_port);
    auto asking = detail::get_from_worker(worker->link(), ports.front(), std::string(path, target.end()));
    const auto reply = co_await timeout(std::move(asking), longest_wait_for_worker);
    if (!reply.content_type.empty()) response.set_header("Content-Type", reply.content_type);
    response.status(reply.status).end(reply.body);
  } catch (const Error& error) {
    response.status(502).end(fmt::format("worker {}: could not {}\n", slot, error.what()));
  }
}

Task<> answer_scrape(http::Request& request, http::Response& response, ManagedApp& app) {
  constexpr std::string_view workers = "/workers/";
  response.set_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  if (request.method() != "GET" && request.method() != "HEAD") {
    response.status(405).set_header("Allow", "GET, HEAD");
  } else if (request.path() == "/metrics") {
    response.end(to_prometheus(app.status()));
  } else if (request.path() == "/health") {
    const auto status = app.status();
    response.status(status.serving() > 0 && status.state != "stopping" ? 200 : 503);
    response.end(fmt::format("{}, {} serving\n", status.state, status.serving()));
  } else if (request.url().starts_with(workers)) {
    co_await ask_worker(request.url().substr(workers.size()), response, app);
  } else {
    response.status(404).end("there are /metrics, /health and /workers/N/PATH\n");
  }
}

}  // namespace

Task<http::Server> serve_metrics(Address address, ManagedApp& app) {
  const auto handler = [&app](http::Request& request, http::Response& response) {
    return answer_scrape(request, response, app);
  };
  co_return co_await http::listen({.host = address.host, .port = address.port, .exclusive = true}, handler);
}

}  // namespace brood::app
