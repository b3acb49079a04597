#pragma once

#include "base/lock_file.hpp"
#include "store/config.hpp"

namespace brood::detail {

/// The right to host a store on this machine: a lock on a file that names the holder's socket.
class HostClaim {
 public:
  /// `inherited` is the `fd` of a predecessor's claim.
  explicit HostClaim(const StoreConfig& config, Fd inherited = {});

  /// False if another host has it.
  bool take();
  [[nodiscard]] bool is_held() const { return lock_.holds(file("lock")); }
  [[nodiscard]] int fd() const noexcept { return lock_.fd(); }
  /// Whether it was taken, and its file has since been removed.
  [[nodiscard]] bool was_swept() const { return was_taken_ && !is_held(); }
  void announce(const std::string& socket) const;
  /// The usual one, `file("socket")`, until its holder has announced another.
  [[nodiscard]] std::string announced_socket() const;

  /// The path of one of the holder's files in the runtime folder.
  [[nodiscard]] std::string file(std::string_view extension) const;

 private:
  std::string stem_;
  LockFile lock_;
  bool was_taken_ = false;
};

/// Locks the state folder of a store on disk, for its one writer. The claim is not enough for that: whoever sweeps
/// the runtime folder frees it. Empty if another has the lock.
Fd lock_state_folder(const StoreConfig& config);

}  // namespace brood::detail
