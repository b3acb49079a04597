#include "ipc/framing.hpp"

#include <arpa/inet.h>

namespace brood::detail {
namespace {

constexpr std::size_t length_size = sizeof(std::uint32_t);

}  // namespace

void write_frame(Framing mode, const Value& value, ByteBuffer& out) {
  if (mode == Framing::json) {
    write_json(value, out);
    out.push('\n');
    return;
  }
  const auto start = out.size();
  out.room(length_size);
  out.commit(length_size);
  mode == Framing::advanced ? write_v8(value, out) : write_json_as_v8(value, out);
  const std::uint32_t length = htonl(static_cast<std::uint32_t>(out.size() - start - length_size));
  std::memcpy(out.data() + start, &length, length_size);
}

std::span<char> FrameReader::room() {
  constexpr std::size_t smallest_read = std::size_t{64} << 10;
  constexpr std::size_t largest_read = std::size_t{1} << 20;
  if (start_ == buffer_.size()) {
    clear();
  } else {
    buffer_.drop_front(start_);
    searched_ -= std::min(searched_, std::exchange(start_, 0));
  }
  const auto size = std::clamp(buffer_.size(), smallest_read, largest_read);
  return {buffer_.room(size + parser_padding), size};
}

std::optional<std::string_view> FrameReader::next() {
  const auto bytes = buffer_.view();
  if (mode_ == Framing::json) {
    searched_ = std::min(bytes.find('\n', std::max(start_, searched_)), bytes.size());
    if (searched_ - start_ > max_encoded_size) throw_too_large("read");
    if (searched_ == bytes.size()) return std::nullopt;
    const auto start = std::exchange(start_, searched_ + 1);
    return bytes.substr(start, searched_ - start);
  }
  if (bytes.size() - start_ < length_size) return std::nullopt;
  std::uint32_t length = 0;
  std::memcpy(&length, bytes.data() + start_, length_size);
  length = ntohl(length);
  if (length > max_encoded_size) throw_too_large("read");
  if (bytes.size() - start_ - length_size < length) return std::nullopt;
  start_ += length_size + length;
  return bytes.substr(start_ - length, length);
}

Value FrameReader::decode(std::string_view frame) const {
  return mode_ == Framing::json ? read_padded_json(frame) : read_v8(frame);
}

void FrameReader::clear() noexcept {
  buffer_.clear();
  start_ = searched_ = 0;
}

}  // namespace brood::detail
