#pragma once

#include <brood/base/function.hpp>
#include <brood/io/stream.hpp>

namespace brood::detail {

/// A socket on which the primary sends one client's requests.
struct DispatchedClient {
  /// It has that client's addresses.
  Stream stream;
  /// Tells the primary when it is destroyed, which must be when the stream closes.
  std::shared_ptr<void> token;
};

/// A worker's end of the channel that `front::Backend` describes. It does not keep the loop alive.
Task<> read_backend_channel(Fd descriptor, Function<void(DispatchedClient)> on_client);

}  // namespace brood::detail
