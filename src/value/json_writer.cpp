#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

#include "base/wtf8.hpp"
#include "value/codec.hpp"

namespace brood {
namespace detail {
namespace {

/// Whether any of eight bytes is a control character, a quote, a backslash or not ASCII.
constexpr bool needs_care(std::uint64_t word) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  return ((word | (word - ones * 0x20) | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones)) & ones * 0x80) !=
         0;
}

constexpr bool is_plain(char byte) { return static_cast<signed char>(byte) >= 0x20 && byte != '"' && byte != '\\'; }

char* put_escape(char32_t point, char* out) {
  constexpr std::string_view raw = "\"\\\b\f\n\r\t";
  constexpr std::string_view letters = "\"\\bfnrt";
  const auto index = point < 0x80 ? raw.find(static_cast<char>(point)) : std::string_view::npos;
  *out++ = '\\';
  if (index != std::string_view::npos) {
    *out++ = letters[index];
    return out;
  }
  *out++ = 'u';
  for (int shift = 12; shift >= 0; shift -= 4) *out++ = "0123456789abcdef"[(point >> shift) & 0xFU];
  return out;
}

double half_to_double(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  if (exponent == 31) return NAN;  // Or an infinity; JSON has neither.
  const double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

/// As JavaScript writes one that is very large or very small.
std::string extreme_number(double number) {
  std::array<char, 32> room{};
  std::string digits(room.data(), std::to_chars(room.begin(), room.end(), number, std::chars_format::scientific).ptr);
  const int exponent = std::stoi(digits.substr(digits.find('e') + 1));
  digits.resize(digits.find('e'));
  if (exponent < 0 || exponent > 20) return fmt::format("{}e{:+}", digits, exponent);
  std::erase(digits, '.');
  return fmt::format("{:0<{}}", digits, exponent + (number < 0 ? 2 : 1));
}

class JsonWriter {
 public:
  explicit JsonWriter(ByteBuffer& out) : out_(out), limit_(out.size() + max_encoded_size) {}

  void write(const Value& value, int depth) {
    switch (value.type()) {
      case Value::Type::undefined:
      case Value::Type::null: out_.append("null"); break;
      case Value::Type::boolean: out_.append(value.get<bool>() ? "true" : "false"); break;
      case Value::Type::number: write_number(value.get<double>()); break;
      case Value::Type::string: write_string(value.get<std::string>()); break;
      case Value::Type::array: write_array(value.get<Array>(), depth + 1); break;
      case Value::Type::object: write_object(value.get<Object>(), depth + 1); break;
      case Value::Type::date: write_date(value.get<Date>().milliseconds); break;
      case Value::Type::buffer: write_buffer(value.get<Buffer>()); break;
      case Value::Type::bigint: throw_bigint();
      default: out_.append("{}");
    }
    if (out_.size() > limit_) throw_too_large("write");
  }

 private:
  [[noreturn]] static void throw_bigint() {
    throw Error(std::errc::invalid_argument, "write", "JSON",
                "it cannot hold a BigInt or an integer past 2^53; send a string, or use advanced serialization");
  }

  /// Every element is followed by a comma, and the closing bracket takes the place of the last one.
  void close(char bracket) {
    if (out_.view().back() == ',') out_.commit_to(out_.data() + out_.size() - 1);
    out_.push(bracket);
  }

  void write_array(const Array& array, int depth) {
    if (depth > max_value_depth) throw_too_deep("write");
    out_.push('[');
    for (const auto& element : array) {
      write(element, depth);
      out_.push(',');
    }
    close(']');
  }

  void write_object(const Object& object, int depth) {
    if (depth > max_value_depth) throw_too_deep("write");
    out_.push('{');
    for (const auto& [key, member] : object) {
      if (member.is<Undefined>()) continue;
      write_string(key);
      out_.push(':');
      write(member, depth);
      out_.push(',');
    }
    close('}');
  }

  void write_number(double number) {
    constexpr std::size_t longest = 32;
    char* start = out_.room(longest);
    if (std::abs(number) < 0x1p53 && static_cast<double>(static_cast<std::int64_t>(number)) == number) {
      out_.commit_to(std::to_chars(start, start + longest, static_cast<std::int64_t>(number)).ptr);
    } else if (std::abs(number) < 0x1p53 && std::abs(number) >= 1e-6) {
      out_.commit_to(std::to_chars(start, start + longest, number, std::chars_format::fixed).ptr);
    } else if (std::isfinite(number)) {
      out_.append(extreme_number(number));
    } else {
      out_.append("null");
    }
  }

  void write_string(std::string_view text) {
    constexpr std::size_t piece_size = 4096;
    constexpr std::size_t longest_escape = 6;
    out_.push('"');
    while (!text.empty()) {
      const auto piece = std::min(text.size(), piece_size);
      const auto rest = text.size() - piece;
      char* out = out_.room(piece * longest_escape);
      while (text.size() > rest) {
        std::uint64_t word = 0;
        if (text.size() - rest >= sizeof word && (std::memcpy(&word, text.data(), sizeof word), !needs_care(word))) {
          std::memcpy(out, &word, sizeof word);
          out += sizeof word;
          text.remove_prefix(sizeof word);
        } else if (is_plain(text.front())) {
          *out++ = text.front();
          text.remove_prefix(1);
        } else {
          const char32_t point = take_code_point(text);
          out = point < 0x80 || is_surrogate(point) ? put_escape(point, out) : put_code_point(point, out);
        }
      }
      out_.commit_to(out);
    }
    out_.push('"');
  }

  void write_date(double milliseconds) {
    constexpr double latest = 8.64e15;
    if (!(std::abs(milliseconds) <= latest)) {
      out_.append("null");
      return;
    }
    const auto since_epoch = std::chrono::milliseconds(static_cast<std::int64_t>(milliseconds));
    const auto whole = std::chrono::floor<std::chrono::seconds>(since_epoch);
    const std::time_t seconds = whole.count();
    std::tm utc{};
    (void)gmtime_r(&seconds, &utc);
    const int year = utc.tm_year + 1900;
    out_.append(year >= 0 && year <= 9999 ? fmt::format("\"{:04}", year) : fmt::format("\"{:+07}", year));
    out_.append(fmt::format("-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z\"", utc.tm_mon + 1, utc.tm_mday, utc.tm_hour,
                            utc.tm_min, utc.tm_sec, (since_epoch - whole).count()));
  }

  void write_buffer(const Buffer& data) {
    using enum Buffer::Kind;
    switch (data.kind) {
      case buffer:
        out_.append(R"({"type":"Buffer","data":[)");
        for (const char byte : data.bytes) {
          write_number(static_cast<unsigned char>(byte));
          out_.push(',');
        }
        close(']');
        out_.push('}');
        break;
      case int8: write_indexed(data.elements<std::int8_t>()); break;
      case uint8:
      case uint8_clamped: write_indexed(data.elements<std::uint8_t>()); break;
      case int16: write_indexed(data.elements<std::int16_t>()); break;
      case uint16: write_indexed(data.elements<std::uint16_t>()); break;
      case int32: write_indexed(data.elements<std::int32_t>()); break;
      case uint32: write_indexed(data.elements<std::uint32_t>()); break;
      case float16: write_indexed(data.elements<std::uint16_t>(), half_to_double); break;
      case float32: write_indexed(data.elements<float>()); break;
      case float64: write_indexed(data.elements<double>()); break;
      case big_int64:
      case big_uint64:
        if (!data.bytes.empty()) throw_bigint();
        [[fallthrough]];
      default: out_.append("{}");
    }
  }

  template <class T>
  void write_indexed(const std::vector<T>& elements, double (*widen)(T) = [](T element) -> double { return element; }) {
    out_.push('{');
    double index = 0;
    for (const T element : elements) {
      out_.push('"');
      write_number(index++);
      out_.append("\":");
      write_number(widen(element));
      out_.push(',');
    }
    close('}');
  }

  ByteBuffer& out_;
  std::size_t limit_;
};

}  // namespace

void write_json(const Value& value, ByteBuffer& out) {
  if (value.is<Undefined>()) throw Error(std::errc::invalid_argument, "write", "JSON", "it cannot hold undefined");
  JsonWriter(out).write(value, 0);
}

}  // namespace detail

std::string to_json(const Value& value) {
  detail::ByteBuffer out;
  detail::write_json(value, out);
  return std::string(out.view());
}

}  // namespace brood
