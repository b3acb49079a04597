#pragma once

#include <span>

namespace brood::detail {

/// The kernel then ignores new clients, who retry and are refused once the socket has closed. Without this,
/// those who connect just before the close would send a request and get a reset.
void drop_connection_requests(int listener);
void allow_connection_requests(int listener);

/// Spreads new clients over the sockets that share `listener`'s port, by their weights; if all are zero, the first
/// gets them. The sockets are in the order they began to listen, which holds for as long as none is closed.
void steer_connections(int listener, std::span<const double> weights);

}  // namespace brood::detail
