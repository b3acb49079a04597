#include "cluster/primary_link.hpp"

#include <charconv>
#include <cstdio>

#include <brood/cluster/cluster.hpp>
#include <brood/process/parent.hpp>
#include <brood/thread/worker.hpp>
#include <brood/value/convert.hpp>

#include "cluster/backend_channel.hpp"
#include "cluster/worker_lease.hpp"
#include "core/loop.hpp"
#include "ipc/channel_state.hpp"
#include "process/launch_plan.hpp"

namespace brood {
namespace detail {
namespace {

[[gnu::constructor]] void claim_worker_id_before_main() { own_worker_id(); }

struct PrimaryLinkOwner {
  std::shared_ptr<PrimaryLink> link = std::make_shared<PrimaryLink>(*own_worker_id());

  ~PrimaryLinkOwner() {
    link->exited_after_disconnect = true;
  }  // The loop's end closes the channel, and that is no loss.
};

}  // namespace

std::optional<int> own_worker_id() {
  static const auto id = []() -> std::optional<int> {
    const auto text = Env::of_process().get(worker_id_variable);
    if (!text || !has_parent_channel()) return std::nullopt;
    unsetenv(std::string(worker_id_variable).c_str());  // NOLINT(concurrency-mt-unsafe): this runs before main.
    int number = 0;
    std::from_chars(text->data(), text->data() + text->size(), number);
    return number;
  }();
  return id;
}

const std::shared_ptr<PrimaryLink>& PrimaryLink::current() { return Loop::current().local<PrimaryLinkOwner>().link; }

PrimaryLink::PrimaryLink(int worker_id)
    : ClusterMember(worker_id),
      channel_(&parent_channel()),
      connection_token_(nullptr, [closed = last_connection_closed_](void*) { closed->notify_all(); }) {
  on_internal_message_ =
      channel_->events().internal_message.subscribe([this](const Message& message) { on_internal_message(message); });
  on_disconnect_ = channel_->events().disconnect.subscribe([this] { on_primary_gone(); });
  send_if_connected(cluster_message({{"act", "online"}}));
}

void PrimaryLink::on_internal_message(const Message& message) {
  const Value& value = message.value;
  if (value["cmd"] == TrafficTerms::command) {
    traffic_.follow(value["body"].as<TrafficTerms>());
    send_if_connected(as_command(traffic_.report()));
  }
  if (value["cmd"] == DrainRequest::command) traffic_.drain(value["body"].as<DrainRequest>());
  if (value["cmd"] == DispatchNotice::command && message.handle)
    on_dispatch_notice(value["body"].as<DispatchNotice>(), message.handle.take_fd());
  if (value["cmd"] != "NODE_CLUSTER" || take_answer(message)) return;
  if (value["act"] == "disconnect") {
    leave(true);
  } else if (value["act"] == "newconn") {
    const auto lease = leases_.find(value["key"].get<std::string>());
    if (lease != leases_.end() && message.handle) {
      lease->second->offer(value["seq"], message.handle.take_fd());
    } else {
      answer_hand_over(value["seq"], false);
    }
  }
}

void PrimaryLink::on_dispatch_notice(const DispatchNotice& notice, Fd channel) {
  backend_channels_.add(read_backend_channel(std::move(channel), [this, key = notice.key](DispatchedClient client) {
    if (const auto lease = leases_.find(key); lease != leases_.end()) lease->second->offer(std::move(client));
  }));
}

// As in Node: a worker that has lost its primary would otherwise hold the port for ever.
void PrimaryLink::on_primary_gone() {
  on_channel_closed();
  if (exited_after_disconnect) return;
  next_tick([] {
    (void)std::fflush(nullptr);
    std::_Exit(0);
  });
}

void PrimaryLink::answer_hand_over(const Value& seq, bool accepted) {
  send_if_connected(cluster_message({{"ack", seq}, {"accepted", accepted}}));
}

Task<Message> PrimaryLink::request(Object fields) {
  const auto answering = answer_to_next();
  const ChannelState::Expectation keep_loop_alive(channel_->state());
  send_if_connected(cluster_message(std::move(fields)));
  auto answer = co_await answering;
  if (!answer) throw Error(std::errc::not_connected, "ask", "the primary", "this worker has disconnected");
  co_return std::move(*answer);
}

Task<std::unique_ptr<Lease>> PrimaryLink::lease(Binding binding, bool is_for_http, std::string ticket_secret) {
  ListenQuery query{.binding = std::move(binding)};
  if (is_for_http) query.http_server = 0;
  const bool any_port = query.is_for_any_port();
  while (any_port && keys_.contains(query.key())) ++query.index;
  const auto subject = query.binding.address.to_string();
  const auto refusal = [&](std::errc code) {
    return Error(code, query.binding.datagram ? "bind" : "listen on", subject);
  };
  if (keys_.contains(query.key())) throw refusal(std::errc::address_in_use);

  auto lease = std::make_unique<WorkerLease>(shared_from_this(), query.key());
  auto question = query.to_message("queryServer");
  if (!ticket_secret.empty()) question["data"] = Value().set("ticketKeys", std::move(ticket_secret));
  const auto reply = co_await request(std::move(question));
  if (const int error = reply.value["errno"].is<double>() ? reply.value["errno"].as<int>() : 0)
    throw refusal(static_cast<std::errc>(-error));
  lease->activate(reply, query.binding);
  // Node's primary can pass on a socket whose bind has failed.
  if (!any_port && lease->address.port != query.binding.address.port) throw refusal(std::errc::address_in_use);
  query.binding.address.port = lease->address.port;
  send_if_connected(cluster_message(query.to_message("listening")));
  // The holder learns of a disconnect that came meanwhile as it would of a later one.
  if (exited_after_disconnect) set_immediate([self = shared_from_this()] { self->revoke_leases(); });
  co_return std::move(lease);
}

void PrimaryLink::revoke_leases() {
  for (const auto& [key, lease] : std::map(leases_)) {
    if (const auto revoke = std::exchange(lease->on_revoked, {})) revoke();
  }
}

void PrimaryLink::leave(bool asked_by_primary) {
  if (std::exchange(exited_after_disconnect, true)) return;
  revoke_leases();
  background(close_channel_when_idle(asked_by_primary));
}

Task<> PrimaryLink::close_channel_when_idle(bool asked_by_primary) {
  const auto self = shared_from_this();
  const std::weak_ptr connections = std::exchange(connection_token_, nullptr);
  Object notice{{"act", "exitedAfterDisconnect"}};
  // Told first, so that it knows even if the process ends with its last connection.
  if (!asked_by_primary) send_if_connected(cluster_message(std::move(notice)));
  while (!connections.expired()) co_await *last_connection_closed_;
  if (traffic_.is_draining()) send_if_connected(as_command(traffic_.report()));
  channel_->disconnect();
}

Task<std::unique_ptr<Lease>> lease_from_primary(Binding binding, bool is_for_http, std::string ticket_secret) {
  if (!own_worker_id() || !is_main_thread()) co_return nullptr;
  const auto link = PrimaryLink::current();
  co_return co_await link->lease(std::move(binding), is_for_http, std::move(ticket_secret));
}

}  // namespace detail

bool cluster::is_worker() {
  if (!detail::own_worker_id()) return false;
  if (detail::Loop::find() != nullptr && is_main_thread()) detail::PrimaryLink::current();
  return true;
}

cluster::Worker cluster::worker() {
  if (!is_worker())
    throw Error(std::errc::operation_not_permitted, "use", "cluster::worker()", "this process is not a worker");
  return Worker(detail::PrimaryLink::current());
}

}  // namespace brood
