#pragma once

#include <optional>
#include <span>

#include <brood/ipc/message.hpp>

#include "value/codec.hpp"

namespace brood::detail {

enum class Framing : std::uint8_t {
  /// Node's two: a line of JSON, and a length followed by V8's format.
  json,
  advanced,
  /// Between Brood ends, JSON's values in the faster frames.
  json_as_advanced,
};

inline Framing node_framing(Serialization mode) {
  return mode == Serialization::json ? Framing::json : Framing::advanced;
}

void write_frame(Framing mode, const Value& value, ByteBuffer& out);

/// Turns bytes, cut anywhere, back into messages.
class FrameReader {
 public:
  explicit FrameReader(Framing mode) noexcept : mode_(mode) {}
  /// For the frames that follow.
  void set_framing(Framing mode) noexcept { mode_ = mode; }

  /// Where to read to. `commit` says how much arrived.
  std::span<char> room();
  void commit(std::size_t count) noexcept { buffer_.commit(count); }

  /// The next whole frame, which is good until `room` is called. Throws if it is over the size limit.
  std::optional<std::string_view> next();
  /// Throws if the frame is malformed.
  [[nodiscard]] Value decode(std::string_view frame) const;

  /// Drops the bytes that no frame has claimed.
  void clear() noexcept;

 private:
  ByteBuffer buffer_;
  std::size_t start_ = 0;
  /// No line ends before this, so a long line is searched only once.
  std::size_t searched_ = 0;
  Framing mode_;
};

}  // namespace brood::detail
