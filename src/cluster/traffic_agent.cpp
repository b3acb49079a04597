#include "cluster/traffic_agent.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cmath>

#include "core/loop.hpp"

namespace brood::detail {
namespace {

Task<> sleep_unreferenced(Duration delay) {
  Condition rung;
  auto timer = set_timeout([&] { rung.notify_all(); }, delay);
  timer.unref();
  co_await rung;
}

double count_in_use(const ClientLedger& ledger, ClientLedger::Use use) {
  return static_cast<double>(
      std::ranges::count_if(*ledger.connections, [&](const auto& entry) { return entry.second == use; }));
}

}  // namespace

TrafficAgent::TrafficAgent() : ledger_(&Loop::current().local<ClientLedger>()) {}

void TrafficAgent::follow(const TrafficTerms& terms) noexcept {
  ledger_->reads_datagrams = terms.reads_datagrams;
  ledger_->times_requests = terms.times_requests == true;
  ledger_->close_rate = terms.gives_up_clients ? 1 : terms.close_rate;
  ledger_->credit = ledger_->credit - std::floor(ledger_->credit) + terms.close_count;
}

void TrafficAgent::drain(const DrainRequest& request) {
  using std::chrono::milliseconds;
  is_draining_ = true;
  ledger_->reads_datagrams = false;
  ledger_->idle_grace = milliseconds(request.idle_grace);
  ledger_->request_grace = milliseconds(request.for_requests);
  closing_streams_.cancel();
  ledger_->spreads_closes = request.spread > 0;
  if (request.spread == 0) return;
  const auto spread = std::min(request.spread, request.for_streams);
  closing_streams_ = close_streams(milliseconds(request.for_streams - spread), milliseconds(spread));
}

Task<> TrafficAgent::close_streams(Duration from, Duration spread) {
  constexpr int batches = 20;
  co_await sleep_unreferenced(from);
  for (int left = batches; left > 0; --left) {
    auto& connections = *ledger_->connections;
    auto due = std::ceil(count_in_use(*ledger_, ClientLedger::Use::stream) / left);
    std::vector<int> chosen;
    for (const auto& [connection, use] : connections) {
      if (use == ClientLedger::Use::stream && due-- > 0) chosen.push_back(connection);
    }
    for (const int connection : chosen) {
      if (connections.erase(connection) == 0) continue;
      if (!ledger_->send_away(connection)) shutdown(connection, SHUT_RDWR);  // Its owner sees the end, and closes it.
      ++closed_streams_;
    }
    co_await sleep_unreferenced(spread / batches);
  }
  ledger_->spreads_closes = false;
}

TrafficReport TrafficAgent::report() noexcept {
  auto& ledger = *ledger_;
  ++ledger.round;
  TrafficReport report{.started = static_cast<double>(ledger.started),
                       .answered = static_cast<double>(ledger.answered),
                       .failed = static_cast<double>(ledger.failed),
                       .clients = static_cast<double>(std::exchange(ledger.clients, 0)),
                       .in_progress = static_cast<double>(ledger.started - ledger.answered),
                       .draining = is_draining_,
                       .closed_streams = closed_streams_};
  if (ledger.latency.count() > 0) report.latency = ledger.latency.to_numbers();
  if (!is_draining_) return report;
  report.requests = count_in_use(ledger, ClientLedger::Use::request);
  report.streams = count_in_use(ledger, ClientLedger::Use::stream);
  report.idle = count_in_use(ledger, ClientLedger::Use::idle);
  return report;
}

std::shared_ptr<void> TrafficAgent::token_for(int connection, std::shared_ptr<void> outer) {
  if (connection < 0) return outer;
  (*ledger_->connections)[connection] = ClientLedger::Use::stream;
  ledger_->upgraded.erase(connection);
  return {nullptr, [connections = ledger_->connections, connection, outer = std::move(outer)](void*) {
            connections->erase(connection);
          }};
}

}  // namespace brood::detail
