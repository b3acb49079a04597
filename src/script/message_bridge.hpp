#pragma once

#include <brood/value/value.hpp>

#include "script/engine.hpp"

namespace brood::detail {

/// Takes messages into an engine and out of it. The engine's C interface takes a lock for each property, so all but a
/// string or a number crosses as one `Uint8Array` in V8's format, which js/decode.js and js/encode.js read and write.
class MessageBridge {
 public:
  explicit MessageBridge(Engine& engine) noexcept : engine_(&engine) {}

  /// An array that it gives is good until the next call.
  JSValueRef to_engine(const Value& message);
  /// `size` is how much of an array is used.
  Value from_engine(JSValueRef message, JSValueRef size);

  /// The engine's string for the one whose tag is at that offset of a frame.
  JSValueRef read_text(JSValueRef frame, JSValueRef offset);
  /// Puts a string's UTF-16 at that offset of a frame.
  void write_text(JSValueRef text, JSValueRef frame, JSValueRef offset);

 private:
  std::span<char> rest_of(JSValueRef frame, JSValueRef offset);

  Engine* engine_;
  ByteBuffer encoded_;
  JSValueRef small_frame_ = nullptr;
  std::span<char> small_frame_bytes_;
};

}  // namespace brood::detail
