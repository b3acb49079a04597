#pragma once

#include <utility>

namespace brood::detail {

/// Runs an action when its scope ends, which in a task includes being cancelled.
template <class F>
class ScopeExit {
 public:
  explicit ScopeExit(F action) noexcept : action_(std::move(action)) {}
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;
  ~ScopeExit() { action_(); }

 private:
  F action_;
};

}  // namespace brood::detail
