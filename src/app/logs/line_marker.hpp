#pragma once

#include <string>

namespace brood::app {

/// Turns output, cut anywhere, into whole lines that begin with a mark. A line of JSON gets none, so that it can
/// still be parsed.
class LineMarker {
 public:
  /// A longer line is passed on in pieces.
  static constexpr std::size_t longest_line = std::size_t{1} << 20;

  explicit LineMarker(std::string mark) noexcept : mark_(std::move(mark)) {}

  /// The lines that these bytes complete.
  std::string feed(std::string_view bytes);
  /// The last line, if it had no ending.
  std::string finish();

 private:
  void append_line(std::string_view line, std::string& out) const;

  std::string mark_;
  std::string unfinished_;
};

}  // namespace brood::app
