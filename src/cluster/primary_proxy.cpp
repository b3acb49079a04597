// How a primary serves a port for a program that listens on one of its own.

#include <brood/core/join.hpp>
#include <brood/core/loop_thread.hpp>
#include <brood/io/net.hpp>

#include "cluster/primary.hpp"

namespace brood::detail {
namespace {

ListenQuery query_for_program(const Address& public_port) {
  constexpr int backlog = 4096;
  return {.binding = {.address = public_port, .backlog = backlog}, .is_proxied = true};
}

Task<bool> is_listening(Address address) {
  try {
    const auto probe = co_await brood::connect({.host = address.host, .port = address.port});
    co_return probe.local_address() != address;  // With no listener, a socket can be connected to itself.
  } catch (const Error&) {
    co_return false;
  }
}

/// The kernel has no event for this. A program that listens on "localhost" may have taken either address.
Task<Address> wait_for_listener(std::uint16_t port) {
  using namespace std::chrono_literals;
  for (Duration pause = 5ms;; pause = std::min<Duration>(pause + 1ms, 100ms)) {
    for (const char* host : {"127.0.0.1", "::1"}) {
      const Address address{.host = host, .port = port};
      const bool answers = co_await is_listening(address);
      if (answers) co_return address;
    }
    co_await sleep(pause);
  }
}

}  // namespace

std::uint16_t Primary::prepare_ports(const Address& public_port) {
  auto query = query_for_program(public_port);
  query.fd = inherited_socket_for(query.binding);
  address_for(query, query.to_message("queryServer"), nullptr).expiry.cancel();
  while (true) {
    // It is closed again, since a program that does not ask to reuse addresses could not bind beside it.
    const auto port = SocketAddress::local_of(open_socket({}).get()).to_address().port;
    if (!private_ports_.contains(port)) return port;
  }
}

Task<> Primary::proxy_for(std::shared_ptr<WorkerLink> worker, Address public_port, std::uint16_t private_port) {
  worker->is_proxied = true;
  private_ports_.insert(private_port);
  co_await race(follow_private_port(worker, std::move(public_port), private_port),
                discard_result(worker->process.events().exit.next()));
  private_ports_.erase(private_port);
  on_disconnect(*worker);
  if (worker->proxied_port) dispatch_pool_->note_death(*worker->proxied_port);
}

Task<> Primary::follow_private_port(std::shared_ptr<WorkerLink> worker, Address public_port,
                                    std::uint16_t private_port) {
  auto query = query_for_program(public_port);
  query.fd = inherited_socket_for(query.binding);
  const auto refused = std::make_shared<Condition>();
  auto own_address = co_await wait_for_listener(private_port);
  worker->proxied_port = std::make_shared<front::Backend>(std::move(own_address),
                                                          [loop = LoopRef::current(), weak = std::weak_ptr(refused)] {
                                                            loop.post([weak] {
                                                              if (const auto condition = weak.lock())
                                                                condition->notify_all();
                                                            });
                                                          });
  while (true) {
    try {
      auto& address = address_for(query, query.to_message("queryServer"), nullptr);
      address.expiry.cancel();
      address.endpoint->join(worker, worker->proxied_port);
      const Listening listening{address.endpoint->address()};
      worker->shares = {{query.key(), query.is_for_any_port(), true, true,
                         OpenPort{listening, query.is_for_any_port(), Clock::now()}}};
      worker->ports_changed.emit();
      worker->events.listening.emit(listening);
    } catch (const Error& error) {
      worker->listen_failed.emit(error);
    }
    co_await *refused;
    on_disconnect(*worker);
    worker->shares.clear();
    worker->ports_changed.emit();
    co_await sleep(std::chrono::milliseconds(100));
    co_await wait_for_listener(private_port);
    worker->proxied_port->resume();
  }
}

}  // namespace brood::detail
