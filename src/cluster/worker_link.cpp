#include "cluster/worker_link.hpp"

#include <brood/core/signal.hpp>

#include "core/scope_exit.hpp"

namespace brood::detail {

WorkerLink::WorkerLink(int worker_id, int worker_slot, ChildProcess child, bool is_cluster_worker)
    : ClusterMember(worker_id), slot(worker_slot), process(std::move(child)), speaks_cluster(is_cluster_worker) {
  if (!speaks_cluster) return;
  process.channel().events().internal_message.on(
      [this](const Message& message) { on_internal_message(message.value); });
  process.events().disconnect.on([this] { heard_.notify_all(); });
}

void WorkerLink::on_internal_message(const Value& message) {
  if (message["cmd"] == "NODE_BROOD_PRELOADED") has_preload_ = true;
  if (message["cmd"] != "NODE_CLUSTER") return;
  if (!message["ack"].is<double>()) {
    requested.emit(message);
  } else if (const auto answer = answers_.find(message["ack"].get<double>()); answer != answers_.end()) {
    answer->second = message["accepted"] == true;
    heard_.notify_all();
  }
}

void WorkerLink::reply(const Value& request, Object fields, const Handle& handle) {
  fields["ack"] = request["seq"];
  send_if_connected(cluster_message(std::move(fields)), handle);
}

void WorkerLink::disconnect() {
  exited_after_disconnect = true;
  send_if_connected(cluster_message({{"act", "disconnect"}}));
}

bool WorkerLink::drain(int signal, Duration limit, std::optional<Duration> idle_grace) {
  constexpr std::chrono::milliseconds unit(1);
  exited_after_disconnect = true;
  Object request = has_preload_
                       ? Object{{"cmd", "NODE_BROOD_DRAIN"}, {"signal", signal_name(signal)}, {"limit", limit / unit}}
                       : cluster_message({{"act", "disconnect"}});
  if (idle_grace) request["idleGrace"] = *idle_grace / unit;
  send_if_connected(std::move(request));
  return has_preload_ && process.connected();
}

Task<bool> WorkerLink::hand_over(std::string key, int connection) {
  const auto answer = answers_.emplace(next_seq, std::nullopt).first;
  const ScopeExit forget([&] { answers_.erase(answer); });
  const Value message = cluster_message({{"act", "newconn"}, {"key", std::move(key)}});
  const bool arrived = co_await process.channel().offer(message, Handle(Handle::Kind::native, Fd::copy_of(connection)));
  while (arrived && !answer->second && process.connected()) co_await heard_;
  co_return answer->second.value_or(false);
}

Task<> WorkerLink::send_ping() {
  ping_sent_ = Clock::now();
  co_await process.channel().ping();
  last_round_trip_ = Clock::now() - ping_sent_;
  ++pongs_;
  heard_.notify_all();
}

Task<bool> WorkerLink::ping() {
  const auto pongs_before = pongs_;
  if (!ping_.pending()) ping_ = send_ping();
  while (pongs_ == pongs_before) co_await heard_;
  co_return process.connected();
}

Duration WorkerLink::silence() const { return ping_.pending() ? Clock::now() - ping_sent_ : Duration::zero(); }

}  // namespace brood::detail
