#pragma once

#include <brood/io/stream.hpp>

namespace brood {

/// Reads a stream line by line, in memory that grows only with the longest line. As in Node's `readline`, a line
/// ends at "\n", "\r\n" or a lone "\r", and the last one needs no ending.
///
///     Lines lines(child.out());
///     while (const auto line = co_await lines.next()) use(*line);
class Lines {
 public:
  /// With `nul`, only a NUL ends a line, as in the output of `find -print0`.
  enum class Ending : std::uint8_t { line_break, nul };

  /// The stream must outlive this. A line of more than `longest` bytes is an error.
  explicit Lines(Stream& stream, std::size_t longest = std::size_t{256} << 20,
                 Ending ending = Ending::line_break) noexcept
      : stream_(&stream), longest_(longest), ending_(ending) {}

  /// The next line without its ending, good until the next call; or nothing at the end of the stream.
  /// Cancelling it loses nothing.
  Task<std::optional<std::string_view>> next();

 private:
  std::optional<std::string_view> take_line();
  std::span<char> make_room();

  Stream* stream_;
  std::size_t longest_;
  Ending ending_;
  std::string buffer_;
  /// The unread text is from `start_` to `end_`.
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  /// How far the search for each kind of ending has come, so that no byte is searched twice.
  std::size_t next_lf_ = 0;
  std::size_t next_cr_ = 0;
  bool after_cr_ = false;
};

}  // namespace brood
