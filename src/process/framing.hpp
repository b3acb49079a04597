#pragma once

#include <optional>
#include <span>

#include <brood/process/message.hpp>

#include "value/codec.hpp"

namespace brood::detail {

/// Appends one message as Node frames it: a line of JSON, or a length and V8's format.
void write_frame(Serialization mode, const Value& value, ByteBuffer& out);

/// Turns bytes, cut anywhere, back into messages.
class FrameReader {
 public:
  explicit FrameReader(Serialization mode) noexcept : mode_(mode) {}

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
  Serialization mode_;
};

}  // namespace brood::detail
