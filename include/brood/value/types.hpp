#pragma once

// The kinds of JavaScript value that hold no other values.

#include <chrono>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace brood {

struct Undefined {
  friend bool operator==(Undefined, Undefined) = default;
};

/// An integer of any size.
struct BigInt {
  BigInt() = default;
  template <std::integral T>
  explicit BigInt(T number) : negative(number < T{}) {
    const auto bits = static_cast<std::uint64_t>(number);
    if (number != T{}) words.push_back(negative ? ~bits + 1 : bits);
  }

  bool negative = false;
  /// The magnitude, lowest word first, with no zero word at the top.
  std::vector<std::uint64_t> words;

  friend bool operator==(const BigInt&, const BigInt&) = default;
};

struct Date {
  Date() = default;
  explicit Date(double since_epoch) : milliseconds(since_epoch) {}
  explicit Date(std::chrono::system_clock::time_point time)
      : milliseconds(
            static_cast<double>(std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch()).count())) {}

  /// Since 1970, in UTC. NaN is JavaScript's invalid date.
  double milliseconds = 0;

  friend bool operator==(const Date& left, const Date& right);
};

struct RegExp {
  std::string source{};
  /// Letters of "dgimsuvy", which arrive in that order.
  std::string flags{};

  friend bool operator==(const RegExp&, const RegExp&) = default;
};

/// A Buffer, an ArrayBuffer, a DataView or a typed array.
struct Buffer {
  /// In the order of Node's own numbering.
  enum class Kind : std::uint8_t {
    int8,
    uint8,
    uint8_clamped,
    int16,
    uint16,
    int32,
    uint32,
    float32,
    float64,
    data_view,
    buffer,
    big_int64,
    big_uint64,
    float16,
    array_buffer,
  };

  Buffer() = default;
  explicit Buffer(std::string contents, Kind of = Kind::buffer) : bytes(std::move(contents)), kind(of) {}

  /// The typed array whose elements are `T`.
  template <class T>
  static Buffer of(const std::vector<T>& elements) {
    return Buffer(std::string(reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T)),
                  kind_of<T>());
  }

  /// A copy of the bytes, read as `T`.
  template <class T>
  [[nodiscard]] std::vector<T> elements() const {
    std::vector<T> copy(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(copy.data()), copy.size() * sizeof(T));
    return copy;
  }

  [[nodiscard]] static std::size_t element_size(Kind kind) noexcept;

  template <class T>
    requires std::is_arithmetic_v<T>
  static constexpr Kind kind_of() {
    constexpr bool is_signed = std::is_signed_v<T>;
    if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Kind::float32 : Kind::float64;
    if constexpr (sizeof(T) == 1) return is_signed ? Kind::int8 : Kind::uint8;
    if constexpr (sizeof(T) == 2) return is_signed ? Kind::int16 : Kind::uint16;
    if constexpr (sizeof(T) == 4) return is_signed ? Kind::int32 : Kind::uint32;
    return is_signed ? Kind::big_int64 : Kind::big_uint64;
  }

  std::string bytes;
  Kind kind = Kind::buffer;

  friend bool operator==(const Buffer&, const Buffer&) = default;
};

}  // namespace brood
