#include "cluster/ports/request_port.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "io/socket.hpp"

namespace brood::detail {
namespace {

// Closing an idle connection could cross its next request, so that is put off for as long as nobody is kept waiting.
std::optional<Duration> idle_grace_for(RequestPort::Clients clients) {
  if (clients == RequestPort::Clients::stay) return std::nullopt;
  return std::chrono::milliseconds(clients == RequestPort::Clients::leave ? 300 : 4000);
}

}  // namespace

RequestPort::RequestPort(std::shared_ptr<front::DispatchPool> pool, std::optional<Sticky> sticky, bool is_proxy)
    : pool_(std::move(pool)), frontend_(std::make_shared<front::Frontend>(std::move(sticky), is_proxy)) {
  pool_->add(frontend_);
}

RequestPort::~RequestPort() {
  frontend_->update({.idle_grace = idle_grace_for(Clients::leave)});
  pool_->remove(frontend_);
}

void RequestPort::add(std::shared_ptr<WorkerLink> worker, std::shared_ptr<front::Backend> backend) {
  if (!backend->on_free) pool_->enlist(backend, frontend_);
  members_.push_back({std::move(worker), std::move(backend)});
}

void RequestPort::remove(const WorkerLink& worker) {
  std::erase_if(members_, [&](const Member& member) { return member.worker.get() == &worker; });
}

bool RequestPort::contains(const WorkerLink& worker) const {
  return std::ranges::any_of(members_, [&](const Member& member) { return member.worker.get() == &worker; });
}

void RequestPort::accept_from(std::span<const int> sockets) {
  constexpr int seconds_before_probing = 60;
  have_sockets_changed_ = true;
  sockets_.clear();
  for (const int socket : sockets) {
    // Clients inherit these. A worker's own `setKeepAlive` cannot reach them.
    set_socket_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_socket_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, seconds_before_probing);
    set_socket_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    sockets_.push_back(std::make_shared<const Fd>(Fd::copy_of(socket)));
  }
}

void RequestPort::update(Clients clients) {
  front::Roster roster{.sockets = sockets_, .idle_grace = idle_grace_for(clients)};
  for (const auto& [worker, backend] : members_) {
    roster.candidates.push_back(worker->as_candidate());
    roster.backends.push_back(backend);
  }
  frontend_->update(std::move(roster));
  // Whoever made such a change goes on to close a socket, or to ask `is_settled`.
  const bool have_clients_changed = std::exchange(clients_, clients) != clients;
  pool_->review(std::exchange(have_sockets_changed_, false) || have_clients_changed);
}

}  // namespace brood::detail
