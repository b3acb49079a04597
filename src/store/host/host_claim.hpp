#pragma once

#include <brood/base/fd.hpp>

#include "store/config.hpp"

namespace brood::detail {

/// The right to host a store on this machine: a lock, so it is free again however its holder ends, on a file that
/// names the holder's socket.
class HostClaim {
 public:
  explicit HostClaim(const StoreConfig& config);

  /// False if another host has it.
  bool take();
  void announce(const std::string& socket) const;
  /// The usual one, `file("socket")`, until its holder has announced another.
  [[nodiscard]] std::string announced_socket() const;

  /// The path of one of the holder's files in the runtime folder.
  [[nodiscard]] std::string file(std::string_view extension) const;

 private:
  std::string stem_;
  Fd lock_;
};

}  // namespace brood::detail
