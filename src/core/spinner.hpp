#pragma once

#include <brood/core/coroutine.hpp>

#include "core/spin_policy.hpp"

namespace brood::detail {

/// Memory that another thread or process writes to, and that a task on this loop waits on. Looking at it is far
/// cheaper than being woken, so the writer rings a bell only after the loop has asked for that.
class MemorySource : public Link {
 public:
  /// If there is news, wakes the tasks that wait for it and returns true.
  virtual bool check() noexcept = 0;
  /// The loop is about to sleep. It checks once more afterwards.
  virtual void ask_for_bell() noexcept = 0;

  /// False while spinning would take a core from the very thread that is waited for.
  bool is_worth_spinning = true;

 protected:
  ~MemorySource() = default;
};

/// Watches memory sources for a moment before the loop sleeps.
class Spinner {
 public:
  void add(MemorySource& source) noexcept { source.move_before(sources_); }
  [[nodiscard]] bool empty() const noexcept { return sources_.alone(); }

  /// Whether any source had news. Those that had are no longer watched.
  bool check() noexcept;
  /// True if there was news. If not, every source will ring its bell, and none is watched any more.
  bool wait_briefly() noexcept;

 private:
  Link sources_;
  SpinPolicy policy_;
};

}  // namespace brood::detail
