#pragma once

#include <brood/value/value.hpp>

#include "io/socket.hpp"

namespace brood::detail {

/// A worker's `queryServer`: its request to listen somewhere.
struct ListenQuery {
  Binding binding;
  /// For `listen({fd})`: one of the primary's descriptors.
  std::optional<int> fd{};
  /// How many listens on this same address the worker has open. With port 0, equal ones share a port.
  int index = 0;
  /// "null" or "undefined", which Node counts apart from port 0.
  std::string_view missing_port{};
  /// Whom the worker runs as, if not as its primary does.
  std::optional<uid_t> uid{};
  std::optional<gid_t> gid{};
  /// Set if the server speaks plain HTTP/1.1 and can be sent requests one by one: the worker's own number for it.
  std::optional<int> http_server{};
  /// The worker is a program that listens at a port of its own, and the primary has asked in its place.
  bool is_proxied = false;
  /// The server has `maxConnections`. It can decline a connection that it is handed, but resets one that it accepts.
  bool is_limited = false;

  static ListenQuery from_message(const Value& message);
  /// The fields that Node's own workers send.
  [[nodiscard]] Object to_message(std::string_view act) const;
  [[nodiscard]] bool is_for_any_port() const noexcept {
    return !fd && binding.address.path.empty() && binding.address.port == 0;
  }
  /// Equal for the queries that share a socket.
  [[nodiscard]] std::string key() const;
};

}  // namespace brood::detail
