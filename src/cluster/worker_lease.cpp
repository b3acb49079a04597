#include "cluster/worker_lease.hpp"

#include <brood/value/convert.hpp>

#include "core/loop.hpp"

namespace brood::detail {

WorkerLease::WorkerLease(std::shared_ptr<PrimaryLink> link, std::string own_key)
    : link_(std::move(link)), channel_(link_->channel().state()), own_key_(std::move(own_key)) {
  link_->keys_.insert(own_key_);
}

WorkerLease::~WorkerLease() {
  link_->keys_.erase(own_key_);
  offered_.notify_all();
  if (!primarys_key_) return;
  link_->leases_.erase(*primarys_key_);
  // A loop that is ending may be a crash, and then the primary should keep the address for the replacement.
  if (Loop::find() == nullptr || Loop::current().is_stopping() || std::uncaught_exceptions() > 0 ||
      !channel_->connected())
    return;
  link_->send_if_connected(link_->cluster_message({{"act", "close"}, {"key", *primarys_key_}}));
  for (const auto& [seq, connection] : offers_) link_->answer_hand_over(seq, false);
}

void WorkerLease::activate(const Message& answer, const Binding& binding) {
  primarys_key_ = answer.value["key"].get<std::string>();
  link_->leases_[*primarys_key_] = this;
  address = binding.address;
  ticket_secret = answer.value["data"]["ticketKeys"].as<std::optional<std::string>>().value_or("");
  if (answer.handle) {
    socket = answer.handle.take_fd();
    // Node's primary binds, and leaves listening to the workers.
    if (!binding.datagram && ::listen(socket.get(), binding.backlog) != 0)
      throw last_error("listen on", address.to_string());
    if (address.path.empty()) address = SocketAddress::local_of(socket.get()).to_address();
  } else if (const Value& name = answer.value["sockname"]; name.is<Object>()) {
    address = {.host = name["address"].get<std::string>(), .port = name["port"].as<std::uint16_t>()};
  }
}

void WorkerLease::offer(Value seq, Fd connection) {
  offers_.emplace_back(std::move(seq), std::move(connection));
  offered_.notify_all();
}

Fd WorkerLease::take_handed_over() {
  if (offers_.empty()) return {};
  auto [seq, connection] = std::move(offers_.front());
  offers_.pop_front();
  link_->answer_hand_over(seq, true);
  return std::move(connection);
}

void WorkerLease::offer(DispatchedClient client) {
  dispatched_.push_back(std::move(client));
  offered_.notify_all();
}

Stream WorkerLease::take_dispatched() {
  if (dispatched_.empty()) return {};
  auto [stream, token] = std::move(dispatched_.front());
  dispatched_.pop_front();
  stream.hold_while_open(
      std::make_shared<std::array<std::shared_ptr<void>, 2>>(std::array{token, connection_token(stream.fd())}));
  return std::move(stream);
}

Task<> WorkerLease::handed_over() {
  if (!offers_.empty() || !dispatched_.empty()) co_return;
  const ChannelState::Expectation keep_loop_alive(referenced_ ? channel_ : nullptr);
  co_await offered_;
}

}  // namespace brood::detail
