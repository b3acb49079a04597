#pragma once

#include <filesystem>

#include "base/lock_file.hpp"

namespace brood::app {

/// A name that no other running app of this user has. A lock holds it, so it is free again however its holder ends.
/// Names that differ only in punctuation share their files, and so count as one.
class ClaimedName {
 public:
  /// Unless the name is `exact`, a taken one gets a number.
  ClaimedName(std::string wanted, bool exact);
  /// With the `lock_fd` of the supervisor that has the name, and that this one succeeds.
  ClaimedName(std::string name, Fd lock);

  [[nodiscard]] int lock_fd() const noexcept { return lock_.fd(); }
  /// Leaves the lock to a successor.
  void let_go() noexcept { lock_ = {}; }

  /// Claims it again if its lock has been removed. If another app has taken it meanwhile, it gets a number.
  void renew();

  [[nodiscard]] const std::string& get() const noexcept { return name_; }
  /// The path of one of the app's own files in the runtime folder.
  [[nodiscard]] std::string file(std::string_view extension) const;

 private:
  void claim(bool exact);

  std::string wanted_;
  std::string name_;
  /// Of its files, without their extensions.
  std::string stem_;
  Fd folder_;
  detail::LockFile lock_;
};

/// The name that was claimed by the app with this control socket.
std::string name_of_app_at(std::filesystem::path socket);

}  // namespace brood::app
