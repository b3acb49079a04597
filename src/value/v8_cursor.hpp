#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>

#include <brood/base/error.hpp>

#include "value/v8_format.hpp"

namespace brood::detail::v8 {

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_malformed(std::string_view cause) {
  throw Error(std::errc::bad_message, "read", "a message", cause);
}

/// Takes tags, numbers and runs of bytes from the front of a frame, never reading past its end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) noexcept : next_(bytes.data()), end_(next_ + bytes.size()) {}

  [[nodiscard]] std::size_t remaining() const noexcept { return static_cast<std::size_t>(end_ - next_); }

  std::string_view take(std::size_t count) {
    if (count > remaining()) throw_malformed("it ends in the middle of a value");
    return {std::exchange(next_, next_ + count), count};
  }

  char take_tag() {
    while (true) {
      if (const char tag = take(1).front(); tag != padding) [[likely]]
        return tag;
    }
  }

  /// Takes the tag only if it is next.
  [[gnu::always_inline]] bool skip(char tag) noexcept {
    for (; next_ != end_; ++next_) {
      if (*next_ == tag) return ++next_, true;
      if (*next_ != padding) [[likely]]
        break;
    }
    return false;
  }

  [[gnu::always_inline]] std::uint32_t take_varint() {
    const bool is_short = next_ != end_ && static_cast<unsigned char>(*next_) < 0x80;
    return is_short ? static_cast<unsigned char>(*next_++) : take_long_varint();
  }

  std::uint32_t take_long_varint() {
    std::uint32_t number = 0;
    for (int shift = 0; shift < 32; shift += 7) {
      const auto byte = static_cast<unsigned char>(take(1).front());
      number |= (byte & 0x7FU) << shift;
      if (byte < 0x80) return number;
    }
    throw_malformed("a length or count is longer than 32 bits");
  }

  void expect_count(std::size_t count) {
    if (take_varint() != count) throw_malformed("a container's count does not match its contents");
  }

  [[gnu::always_inline]] std::string_view take_counted() { return take(take_varint()); }

  double take_double() {
    double value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

 private:
  const char* next_;
  const char* end_;
};

}  // namespace brood::detail::v8
