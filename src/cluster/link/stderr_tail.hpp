#pragma once

#include <brood/core/event.hpp>

namespace brood::detail {

/// The end of a worker's stderr, from whoever reads that.
class StderrTail {
 public:
  void add(std::string_view lines);
  void end();

  /// Without the last line's ending. For a worker that has exited, it first waits a moment for the rest.
  Task<std::string> read(bool has_exited);
  /// Where Node last said that its inspector listens. Anyone can print that, so it is only where to look.
  [[nodiscard]] std::optional<std::uint16_t> inspector_port() const noexcept { return inspector_port_; }

 private:
  std::string text_;
  std::optional<std::uint16_t> inspector_port_;
  bool has_ended_ = false;
  Event<> ended_;
};

}  // namespace brood::detail
