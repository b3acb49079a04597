#include "cluster/endpoint.hpp"

#include <fcntl.h>
#include <linux/filter.h>

#include <algorithm>

#include <brood/core/join.hpp>

#include "io/acceptor.hpp"

namespace brood::detail {
namespace {

using cluster::Policy;
using namespace std::chrono_literals;

/// A slot is unserved when a connection has waited this long, and its worker then ignores a ping for as long.
constexpr Duration patience = 5ms;

Policy policy_for(const ListenQuery& query, Policy wanted) {
  if (query.binding.datagram) return Policy::shared;
  // Only an IP address that we bind ourselves can have a socket per slot.
  const bool single_socket = query.fd || !query.binding.address.path.empty();
  return wanted == Policy::reuseport && single_socket ? Policy::round_robin : wanted;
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

/// The kernel then ignores new clients, who retry and are refused once the socket has closed. Without this,
/// those who connect just before the close would send a request and get a reset.
void drop_connection_requests(int listener) {
  constexpr std::uint32_t tcp_flags_offset = 13;
  constexpr std::uint32_t syn = 0x02;
  std::array<sock_filter, 4> program{{{BPF_LD | BPF_B | BPF_ABS, 0, 0, tcp_flags_offset},
                                      {BPF_JMP | BPF_JSET | BPF_K, 0, 1, syn},
                                      {BPF_RET | BPF_K, 0, 0, 0},
                                      {BPF_RET | BPF_K, 0, 0, ~0U}}};
  const sock_fprog filter{program.size(), program.data()};
  setsockopt(listener, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
}

}  // namespace

Endpoint::Endpoint(const ListenQuery& query, Policy policy)
    : binding_(query.binding),
      policy_(policy_for(query, policy)),
      inherited_(query.fd.has_value()),
      dispatcher_(query.key(), policy_ == Policy::reuseport) {
  if (query.fd) {
    add_socket(inherited_socket(*query.fd, binding_), std::nullopt);
  } else {
    bind_alone();
  }
  binding_.address = SocketAddress::local_of(sockets_.front().fd.get()).to_address();
}

// Without SO_REUSEPORT, so that a port held by another app is an error. Other slots can join it afterwards.
void Endpoint::bind_alone() {
  const auto& socket = add_socket(open_socket(binding_), std::nullopt);
  if (has_file(binding_.address)) file_.emplace(binding_.address.path);
  if (policy_ != Policy::reuseport) return;
  set_socket_option(socket.fd.get(), SOL_SOCKET, SO_REUSEPORT, 1);
  binding_.reuse_port = true;
}

Endpoint::Socket& Endpoint::add_socket(Fd fd, std::optional<int> slot) {
  auto& socket = sockets_.emplace_back(std::move(fd), slot);
  socket.watcher.set_referenced(false);
  if (policy_ != Policy::shared) socket.tending = tend(socket);
  return socket;
}

Endpoint::Socket& Endpoint::socket_for(int slot) {
  if (!sockets_.front().slot) sockets_.front().slot = slot;
  const auto existing = std::ranges::find(sockets_, slot, &Socket::slot);
  return existing != sockets_.end() ? *existing : add_socket(open_socket(binding_), slot);
}

Handle Endpoint::join(std::shared_ptr<WorkerLink> worker) {
  // Many apps delete the socket's file before they listen, so each worker deletes the one that the last got.
  if (has_file(address()) && !inherited_ && !(file_ && file_->exists())) bind_alone();
  // A worker that joins after `seal` opens the address again.
  for (const auto& socket : sockets_) set_socket_option(socket.fd.get(), SOL_SOCKET, SO_DETACH_FILTER, 0);
  Handle handle;
  if (policy_ != Policy::round_robin) {
    const auto& socket = policy_ == Policy::shared ? sockets_.back() : socket_for(worker->slot);
    handle = Handle(binding_.datagram ? Handle::Kind::native_udp : Handle::Kind::native, Fd::copy_of(socket.fd.get()));
  }
  dispatcher_.add(std::move(worker));
  return handle;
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
      dispatcher_.dispatch(std::move(*connection));
    }
  }
}

// Under load a served socket is readable nearly all the time, so this looks only once in a while.
Task<bool> Endpoint::is_unserved(const Socket& socket) {
  const auto owner = socket.slot ? dispatcher_.worker_in(*socket.slot) : nullptr;
  if (!owner || owner->silence() >= patience) co_return true;
  co_await sleep(patience);
  if (!is_readable(socket.fd.get())) co_return false;
  const auto answered = co_await within(owner->ping(), patience);
  co_return !answered.value_or(false);
}

Task<> Endpoint::seal() {
  if (binding_.datagram || inherited_) co_return;
  file_.reset();
  if (address().path.empty()) {
    for (const auto& socket : sockets_) drop_connection_requests(socket.fd.get());
  }
  const auto has_queue = [](const Socket& socket) { return is_readable(socket.fd.get()); };
  do {
    co_await sleep(patience);  // There is no event for a queue that workers have emptied.
  } while (!empty() && (!dispatcher_.idle() || std::ranges::any_of(sockets_, has_queue)));
}

}  // namespace brood::detail
