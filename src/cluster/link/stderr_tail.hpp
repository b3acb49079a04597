#pragma once

#include <brood/core/event.hpp>

namespace brood::detail {

/// The end of a worker's stderr, from whoever reads that.
class StderrTail {
 public:
  struct Inspector {
    std::uint16_t port = 0;
    std::string path;
  };

  void add(std::string_view lines);
  void end();

  /// Without the last line's ending. For a worker that has exited, it first waits a moment for the rest.
  Task<std::string> read(bool has_exited);
  /// Where Node last said that its inspector listens. Anyone can print that, so it is only where to look.
  [[nodiscard]] const std::optional<Inspector>& inspector() const noexcept { return inspector_; }
  /// The same, once it has said so.
  Task<Inspector> next_inspector();

  /// What follows holds the inspector's secret path, and must reach no log.
  void keep_private() noexcept { is_private_ = true; }
  [[nodiscard]] bool is_private() const noexcept { return is_private_; }

 private:
  std::string text_;
  std::optional<Inspector> inspector_;
  Condition inspector_found_;
  bool is_private_ = false;
  bool has_ended_ = false;
  Event<> ended_;
};

}  // namespace brood::detail
