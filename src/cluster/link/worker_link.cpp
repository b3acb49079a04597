#include "cluster/link/worker_link.hpp"

#include "io/pairs.hpp"

namespace brood::detail {

WorkerLink::WorkerLink(int worker_id, int worker_slot, ChildProcess child, bool is_cluster_worker)
    : ClusterMember(worker_id), slot(worker_slot), process(std::move(child)), speaks_cluster(is_cluster_worker) {
  if (!speaks_cluster) return;
  process.channel().events().internal_message.on([this](const Message& message) { on_internal_message(message); });
  process.events().disconnect.on([this] { on_channel_closed(); });
}

void WorkerLink::on_internal_message(const Message& message) {
  const Value& command = message.value["cmd"];
  if (command == "NODE_CLUSTER" && !take_answer(message)) requested.emit(message.value);
  try {
    if (command == TrafficReport::command) reported.emit(message.value["body"].as<TrafficReport>());
    if (command != "NODE_BROOD_PRELOADED") return;
    has_preload_ = true;
    heap_limit_ = message.value["heap_limit"].as<double>();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a worker's nonsense must not end its primary.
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

std::shared_ptr<front::Backend> WorkerLink::open_backend(const std::string& key, int server) {
  auto [own, theirs] = open_socket_pair();
  send_if_connected(as_command(DispatchNotice{key, server}), Handle(Handle::Kind::native, std::move(theirs)));
  return std::make_shared<front::Backend>(std::move(own));
}

void WorkerLink::drain(const DrainRequest& request) {
  const bool was_asked = std::exchange(exited_after_disconnect, true);
  if (is_proxied) {
    report_for_program();
    return;
  }
  send_if_connected(as_command(request));
  if (!was_asked && !has_preload_) disconnect();
}

void WorkerLink::poll(const TrafficTerms& terms) {
  if (is_proxied) {
    report_for_program();
    return;
  }
  send_if_connected(as_command(terms));
  start_ping();
}

void WorkerLink::report_for_program() {
  TrafficReport report{.draining = exited_after_disconnect};
  if (proxied_port) {
    const auto tally = proxied_port->tally();
    report.started = tally.started;
    report.answered = tally.answered;
    report.failed = tally.failed;
    report.latency = tally.latency.to_numbers();
    report.requests = report.in_progress = proxied_port->requests();
    report.streams = proxied_port->streams();
  }
  report.drained = report.draining && report.requests + report.streams == 0;
  reported.emit(report);
}

std::vector<OpenPort> WorkerLink::open_ports() const {
  std::vector<OpenPort> ports;
  for (const auto& share : shares) {
    if (share.port) ports.push_back(*share.port);
  }
  return ports;
}

Task<bool> WorkerLink::hand_over(std::string key, int connection) {
  const auto answering = answer_to_next();
  const Value message = cluster_message({{"act", "newconn"}, {"key", std::move(key)}});
  const bool arrived = co_await process.channel().offer(message, Handle(Handle::Kind::native, Fd::copy_of(connection)));
  if (!arrived) co_return false;
  const auto answer = co_await answering;
  co_return answer && answer->value["accepted"] == true;
}

void WorkerLink::start_ping() {
  if (!ping_.pending()) ping_ = send_ping();
}

Task<> WorkerLink::send_ping() {
  ping_sent_ = Clock::now();
  co_await process.channel().ping();
  last_round_trip_ = Clock::now() - ping_sent_;
  responsive_at_ = ping_sent_;
  ++pongs_;
  ponged_.notify_all();
}

Task<bool> WorkerLink::ping() {
  const auto pongs_before = pongs_;
  start_ping();
  while (pongs_ == pongs_before) co_await ponged_;
  co_return process.connected();
}

Duration WorkerLink::silence() const { return ping_.pending() ? Clock::now() - ping_sent_ : Duration::zero(); }

}  // namespace brood::detail
