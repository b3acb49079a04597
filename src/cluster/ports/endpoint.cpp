#include "cluster/ports/endpoint.hpp"

#include <fcntl.h>

#include <algorithm>

#include <brood/core/join.hpp>

#include "base/descriptor_limit.hpp"
#include "cluster/ports/socket_filters.hpp"
#include "io/acceptor.hpp"

namespace brood::detail {
namespace {

using cluster::Policy;
using namespace std::chrono_literals;

/// A socket is unserved when a connection has waited this long, and its worker then ignores a ping for as long.
constexpr Duration patience = 5ms;

/// For the connections that go to workers whole.
Policy policy_for(const ListenQuery& query, const Balancing& balancing) {
  if (query.binding.datagram) return Policy::shared;
  // Only an IP address that we bind ourselves can have several sockets.
  const bool single_socket = query.fd || !query.binding.address.path.empty();
  if (single_socket || query.is_limited || balancing.sticky || balancing.pool) return Policy::round_robin;
  return balancing.policy == Policy::request ? Policy::reuseport : balancing.policy;
}

bool has_admitted(const std::vector<std::shared_ptr<WorkerLink>>& workers) {
  return std::ranges::any_of(workers, &WorkerLink::is_admitted);
}

/// Only what this process was started with: its own descriptors are close-on-exec, and no worker's business.
Fd inherited_socket(int number, const Binding& binding) {
  const auto subject = "descriptor " + std::to_string(number);
  if (fcntl(number, F_GETFD) != 0) throw Error(std::errc::bad_file_descriptor, "listen on", subject);
  if (socket_option(number, SOL_SOCKET, SO_TYPE) != (binding.datagram ? SOCK_DGRAM : SOCK_STREAM)) {
    throw Error(std::errc::invalid_argument, "listen on", subject);
  }
  if (!binding.datagram && ::listen(number, binding.backlog) != 0) throw last_error("listen on", subject);
  return Fd::copy_of(number);
}

}  // namespace

Endpoint::Endpoint(const ListenQuery& query, const Balancing& balancing)
    : binding_(query.binding),
      policy_(policy_for(query, balancing)),
      inherited_(query.fd.has_value()),
      dispatcher_(query.key(), is_steered(), balancing.sticky) {
  if (balancing.pool) requests_.emplace(balancing.pool, balancing.sticky, query.is_proxied);
  if (query.fd) {
    add_socket(inherited_socket(*query.fd, binding_));
  } else if (has_file(binding_.address)) {
    add_socket(path_.emplace(query).bind());
  } else {
    // Without SO_REUSEPORT, so that a port held by another app is an error. Other sockets can join it afterwards.
    add_socket(open_socket(binding_));
  }
  binding_.address = SocketAddress::local_of(sockets_.front().fd.get()).to_address();
  choose_who_accepts(true);
  if (!is_steered()) return;
  set_socket_option(sockets_.front().fd.get(), SOL_SOCKET, SO_REUSEPORT, 1);
  binding_.reuse_port = true;
  add_socket(open_socket(binding_));  // The kernel takes directions only once the port is shared.
  reconsider();
}

Endpoint::Endpoint(const ListenQuery& query, const Balancing& balancing, const std::vector<LentSocket>& lent)
    : binding_(query.binding),
      policy_(policy_for(query, balancing)),
      inherited_(query.fd.has_value()),
      is_active_(false),
      dispatcher_(query.key(), is_steered(), balancing.sticky) {
  if (balancing.pool) requests_.emplace(balancing.pool, balancing.sticky, query.is_proxied);
  if (!inherited_ && has_file(binding_.address)) path_.emplace(query).adopt();
  for (const auto& socket : lent) add_socket(Fd(socket.fd)).is_reserved = socket.is_in_use;
  binding_.address = SocketAddress::local_of(sockets_.front().fd.get()).to_address();
  binding_.reuse_port = is_steered();
  choose_who_accepts(true);
}

std::vector<LentSocket> Endpoint::lend() {
  is_lent_ = true;
  std::vector<LentSocket> lent;
  lent.reserve(sockets_.size());
  for (auto& socket : sockets_) {
    socket.is_reserved = socket.users.empty();
    lent.push_back({socket.fd.get(), !socket.users.empty()});
  }
  return lent;
}

void Endpoint::end_loan() noexcept {
  is_lent_ = false;
  for (auto& socket : sockets_) socket.is_reserved = false;
}

void Endpoint::set_active(bool is_active) {
  if (std::exchange(is_active_, is_active) == is_active) return;
  if (path_) path_->set_owned(is_active);
  for (auto& socket : sockets_) socket.tending = is_active && !binding_.datagram ? tend(socket) : Task<>();
  reconsider();
}

// A reload may bring a server that is not HTTP to the port, and connections are then handed over whole.
void Endpoint::choose_who_accepts(bool have_sockets_changed) {
  if (!requests_) return;
  // An inherited socket cannot be sealed, and its queue is left for whoever is given it next.
  const bool accepts = is_active_ && !(is_sealed_ && inherited_);
  const bool by_request =
      accepts && dispatcher_.all_admitted([this](const WorkerLink& worker) { return requests_->contains(worker); });
  if (std::exchange(is_dispatching_requests_, by_request) != by_request || have_sockets_changed) {
    std::vector<int> descriptors;
    for (auto& socket : sockets_) {
      socket.tending = accepts && !by_request ? tend(socket) : Task<>();
      if (by_request) descriptors.push_back(socket.fd.get());
    }
    requests_->accept_from(descriptors);
  }
  using Clients = RequestPort::Clients;
  const auto unless_sealed = by_request ? Clients::stay : Clients::move_elsewhere;
  requests_->update(is_sealed_ ? Clients::leave : unless_sealed);
}

void Endpoint::restore_path() {
  if (!path_ || is_sealed_ || !is_active_ || path_->is_intact()) return;
  add_socket(path_->bind());
  sockets_.remove_if(
      [&](const Socket& socket) { return &socket != &sockets_.back() && !is_readable(socket.fd.get()); });
  choose_who_accepts(true);
}

Endpoint::Socket& Endpoint::add_socket(Fd fd) {
  auto& socket = sockets_.emplace_back(std::move(fd));
  socket.watcher.set_referenced(false);
  if (is_active_ && !binding_.datagram) socket.tending = tend(socket);
  return socket;
}

Endpoint::Socket& Endpoint::socket_for(const WorkerLink& worker) {
  const auto is_cohorts = [&](const Socket& socket) {
    return policy_ == Policy::shared && !socket.users.empty() && socket.users.front()->cohort == worker.cohort;
  };
  const auto is_vacant = [](const Socket& socket) {
    return socket.users.empty() && !socket.is_reserved && !is_readable(socket.fd.get());
  };
  auto found = std::ranges::find_if(sockets_, is_cohorts);
  if (found == sockets_.end()) found = std::find_if(std::next(sockets_.begin()), sockets_.end(), is_vacant);
  if (found != sockets_.end()) return *found;
  return is_lent_ ? sockets_.back() : add_socket(open_socket(binding_));
}

Handle Endpoint::join(std::shared_ptr<WorkerLink> worker, std::shared_ptr<front::Backend> backend) {
  // A worker that joins after `seal` opens the address again.
  is_sealed_ = false;
  restore_path();
  for (const auto& socket : sockets_) allow_connection_requests(socket.fd.get());
  Handle handle;
  if (binding_.datagram) {
    handle = Handle(Handle::Kind::native_udp, Fd::copy_of(sockets_.back().fd.get()));
  } else if (is_steered()) {
    auto& socket = socket_for(*worker);
    handle = Handle(Handle::Kind::native, Fd::copy_of(socket.fd.get()));
    socket.users.push_back(worker);
  }
  if (backend) requests_->add(worker, std::move(backend));
  dispatcher_.add(std::move(worker));
  reconsider();
  return handle;
}

bool Endpoint::leave(const WorkerLink& worker) {
  if (!dispatcher_.remove(worker)) return false;
  if (requests_) requests_->remove(worker);
  for (auto& socket : sockets_) std::erase_if(socket.users, [&](const auto& user) { return user.get() == &worker; });
  reconsider();
  return true;
}

void Endpoint::reconsider() {
  dispatcher_.reconsider();
  choose_who_accepts(false);
  if (!is_steered() || !is_active_) return;
  std::vector<double> weights;
  for (const auto& socket : sockets_) {
    auto& weight = weights.emplace_back();
    for (const auto& user : socket.users) weight += user->admission.weight;
  }
  steer_connections(sockets_.front().fd.get(), weights);
}

Task<> Endpoint::tend(Socket& socket) {
  while (true) {
    co_await socket.watcher.readable();
    const bool unserved = co_await is_unserved(socket);
    if (!unserved) continue;
    co_await dispatcher_.someone_free();
    auto connection = accept_connection(socket.fd.get());
    if (!connection) {
      co_await sleep(descriptor_shortage_pause);
    } else if (*connection) {
      co_await hand_on(std::move(*connection));
    }
  }
}

// Handing a connection over takes descriptors too, so those that wait must not have them all.
Task<> Endpoint::hand_on(Fd connection) {
  constexpr rlim_t reserve = 32;
  const auto number = static_cast<rlim_t>(connection.get());
  const bool is_short = !dispatcher_.idle() && number + reserve > descriptor_limit();
  dispatcher_.dispatch(std::move(connection));
  if (is_short) co_await dispatcher_.one_delivered();
}

// Under load a served socket is readable nearly all the time, so this looks only once in a while.
Task<bool> Endpoint::is_unserved(const Socket& socket) {
  if (!has_admitted(socket.users)) co_return true;
  const auto owner = socket.users.size() == 1 ? socket.users.front() : nullptr;
  if (owner && owner->silence() >= patience) co_return true;
  co_await sleep(patience);
  if (!owner || !is_readable(socket.fd.get())) co_return false;
  const auto answered = co_await within(owner->ping(), patience);
  co_return !answered.value_or(false);
}

Task<> Endpoint::seal() {
  if (binding_.datagram || !is_active_ || (inherited_ && !requests_)) co_return;
  is_sealed_ = true;
  if (path_) path_->remove();
  if (address().path.empty() && !inherited_) {
    for (const auto& socket : sockets_) drop_connection_requests(socket.fd.get());
  }
  choose_who_accepts(false);
  const auto has_queue = [](const Socket& socket) { return is_readable(socket.fd.get()); };
  do {
    co_await sleep(patience);  // There is no event for a queue that workers have emptied.
  } while (dispatcher_.has_admitted() && ((!inherited_ && std::ranges::any_of(sockets_, has_queue)) || !is_idle()));
}

}  // namespace brood::detail
