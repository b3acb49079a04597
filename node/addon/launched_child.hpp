#pragma once

#include <napi.h>

#include "process/process_handle.hpp"

namespace brood::addon {

/// A child that was launched as Node would have, from the options that Node has made ready for its own launcher.
class LaunchedChild {
 public:
  /// `stdio` has, for each of the child's descriptors, one of ours, or -1 for none, or -2 for a new pipe.
  LaunchedChild(const Napi::Object& options, const Napi::Array& stdio);

  /// With `killTree`, it reaches the whole tree. Returns 0, or an error's number below zero.
  int kill(int signal) noexcept;
  /// For after it has exited: asks the rest of a `killTree` child's group to end, and says whether any is still there.
  bool dismiss_survivors();

  /// For each descriptor that is a new pipe, our end.
  std::vector<Fd> pipes;
  std::optional<detail::ProcessHandle> process;

 private:
  bool kills_tree_;
  bool has_signalled_tree_ = false;
  std::vector<Fd> descendants_;
};

}  // namespace brood::addon
