#include "script/message_bridge.hpp"

#include "base/wtf8.hpp"
#include "value/codec.hpp"
#include "value/v8_cursor.hpp"

namespace brood::detail {

JSValueRef MessageBridge::to_engine(const Value& message) {
  if (message.is<std::string>()) return engine_->make_text(message.get<std::string>());
  if (message.is<double>()) return engine_->make_number(message.get<double>());
  encoded_.clear();
  write_v8(message, encoded_);
  if (small_frame_ == nullptr) {
    small_frame_ = engine_->keep(engine_->make_bytes(std::size_t{64} << 10));
    small_frame_bytes_ = engine_->bytes_of(small_frame_);
  }
  const bool is_small = encoded_.size() <= small_frame_bytes_.size();
  const auto* frame = is_small ? small_frame_ : engine_->make_bytes(encoded_.size());
  encoded_.view().copy((is_small ? small_frame_bytes_ : engine_->bytes_of(frame)).data(), encoded_.size());
  return frame;
}

Value MessageBridge::from_engine(JSValueRef message, JSValueRef size) {
  if (engine_->is_text(message)) return engine_->text_of(message);
  if (engine_->is_number(message)) return engine_->number_of(message);
  const auto bytes = engine_->bytes_of(message);
  return read_v8(std::string_view(bytes.data(), bytes.size()).substr(0, engine_->size_of(size)));
}

std::span<char> MessageBridge::rest_of(JSValueRef frame, JSValueRef offset) {
  const auto bytes = frame == small_frame_ ? small_frame_bytes_ : engine_->bytes_of(frame);
  return bytes.subspan(std::min(engine_->size_of(offset), bytes.size()));
}

JSValueRef MessageBridge::read_text(JSValueRef frame, JSValueRef offset) {
  const auto rest = rest_of(frame, offset);
  v8::Cursor in({rest.data(), rest.size()});
  // Our writer uses Latin-1 only for ASCII, and UTF-16 only for text with a lone surrogate.
  if (in.take_tag() == v8::utf16_string) return engine_->make_text(from_utf16(in.take_counted()));
  return engine_->make_text(in.take_counted());
}

void MessageBridge::write_text(JSValueRef text, JSValueRef frame, JSValueRef offset) {
  engine_->copy_units(text, rest_of(frame, offset));
}

}  // namespace brood::detail
