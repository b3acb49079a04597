#pragma once

#include <string>

#include <brood/base/fd.hpp>

namespace brood::app {

/// A name that no other running app of this user has. A lock holds it, so it is free again however its holder ends.
class ClaimedName {
 public:
  /// Unless the name is `exact`, a taken one gets a number.
  ClaimedName(const std::string& wanted, bool exact);

  [[nodiscard]] const std::string& get() const noexcept { return name_; }
  /// The path of one of the app's own files in the runtime folder.
  [[nodiscard]] std::string file(std::string_view extension) const;

 private:
  std::string name_;
  Fd folder_;
  Fd lock_;
};

}  // namespace brood::app
