#pragma once

#include "ipc/socket_census.hpp"
#include "ipc/transport.hpp"

namespace brood::detail {

/// Acts on the internal messages that are a channel's own business: Node's about handles, and Brood's about shared
/// memory.
class ChannelProtocol {
 public:
  explicit ChannelProtocol(Transport& transport) noexcept : transport_(&transport) {}

  /// False if a message for the program remains, as inside an envelope. A channel that is not connected takes up no
  /// shared memory.
  [[nodiscard]] bool handle(Message& message, bool is_connected);

 private:
  bool receive_handle(Message& message);
  void on_handle_answered(bool taken);

  Transport* transport_;
  SocketCensus census_;
};

}  // namespace brood::detail
