#pragma once

#include <brood/process/options.hpp>

namespace brood::detail {

/// A new pseudo-terminal.
class Terminal {
 public:
  explicit Terminal(TerminalSize size);

  /// Either end will do. The foreground of the terminal gets SIGWINCH.
  static void resize(int end, TerminalSize size);

  [[nodiscard]] Fd copy_of_own_end() const { return Fd::copy_of(own_end_.get()); }
  [[nodiscard]] int child_end() const noexcept { return child_end_.get(); }

 private:
  Fd own_end_;
  Fd child_end_;
};

}  // namespace brood::detail
