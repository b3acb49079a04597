#pragma once

#include <string>

#include <brood/base/fd.hpp>

namespace brood::detail {

/// A lock on a file, which is free again however its holder ends.
class LockFile {
 public:
  /// Makes the file if need be. False if another has the lock. It is true at once if this `holds` it.
  bool take(const std::string& path);
  /// False once the file has been removed, since others can then lock a new one.
  [[nodiscard]] bool holds(const std::string& path) const noexcept;

 private:
  Fd file_;
};

}  // namespace brood::detail
