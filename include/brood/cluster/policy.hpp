#pragma once

#include <cstdint>

namespace brood::cluster {

/// How clients reach the workers.
enum class Policy : std::uint8_t {
  /// Each worker has its own socket, and the kernel spreads connections over them. The primary hands those of a
  /// worker that is blocked or has gone to a free one.
  reuseport,
  /// The primary accepts every connection and hands it to the next worker, as Node does.
  round_robin,
  /// All workers accept from one socket. Node's `none`: fast, but uneven.
  shared,
  /// The primary reads HTTP/1.1, and gives each request to a worker whose loop is free. Other ports are served as under
  /// `reuseport`.
  request,
};

}  // namespace brood::cluster
