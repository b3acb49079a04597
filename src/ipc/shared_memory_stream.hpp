#pragma once

#include <brood/io/stream.hpp>

namespace brood::detail {

// A stream between two processes whose bytes go through shared memory. A socket beside it wakes an end that
// sleeps, carries descriptors, and tells when the peer has gone. The memory has no name, so nothing is left behind.

struct SharedMemoryOffer {
  Stream stream;
  /// To be passed to the peer.
  Fd invitation;
};

SharedMemoryOffer create_shared_memory_stream();
Stream join_shared_memory_stream(Fd invitation);

}  // namespace brood::detail
