#pragma once

#include <string>

#include <brood/base/fd.hpp>

namespace brood::detail {

/// A lock on a file, which is free again however its holder ends.
class LockFile {
 public:
  LockFile() = default;
  /// With the `fd` of another process's lock. It is then held until both have let go.
  explicit LockFile(Fd inherited) noexcept : file_(std::move(inherited)) {}

  /// Makes the file if need be. False if another has the lock. It is true at once if this `holds` it.
  bool take(const std::string& path);
  /// False once the file has been removed, since others can then lock a new one.
  [[nodiscard]] bool holds(const std::string& path) const noexcept;
  [[nodiscard]] int fd() const noexcept { return file_.get(); }

 private:
  Fd file_;
};

}  // namespace brood::detail
