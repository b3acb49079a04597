#pragma once

#include <brood/core/coroutine.hpp>

namespace brood::detail {

/// Memory that another thread or process writes to, and that a task on this loop waits on. Looking at it is far
/// cheaper than being woken, so the writer rings a bell only after the loop has asked for that.
class MemorySource : public Link {
 public:
  /// If there is news, wakes the tasks that wait for it and returns true.
  virtual bool check() noexcept = 0;
  /// The loop is about to sleep. It checks once more afterwards.
  virtual void ask_for_bell() noexcept = 0;

 protected:
  ~MemorySource() = default;
};

/// Watches memory sources for a moment before the loop sleeps. It spins only while spinning has been paying
/// off, so an idle program, or one that shares a core with its peer, pays next to nothing.
class Spinner {
 public:
  void add(MemorySource& source) noexcept { source.move_before(sources_); }
  [[nodiscard]] bool empty() const noexcept { return sources_.alone(); }

  /// Whether any source had news. Those that had are no longer watched.
  bool check() noexcept;
  /// True if there was news. If not, every source will ring its bell, and none is watched any more.
  bool wait_briefly() noexcept;

 private:
  bool spin() noexcept;

  Link sources_;
  unsigned waits_without_spinning_ = 0;
  unsigned penalty_ = 0;
};

}  // namespace brood::detail
