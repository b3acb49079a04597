#include <simdjson.h>

#include <charconv>
#include <clocale>
#include <cmath>

#include "base/wtf8.hpp"
#include "value/codec.hpp"
#include "value/object_builder.hpp"

namespace brood {
namespace detail {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(parser_padding >= simdjson::SIMDJSON_PADDING);

[[noreturn]] void throw_bad_json(std::string_view cause) { throw Error(std::errc::bad_message, "read", "JSON", cause); }

char32_t hex_unit(const char* digits) {
  unsigned unit = 0;
  if (std::from_chars(digits, digits + 4, unit, 16).ptr != digits + 4)
    throw_bad_json("a \\u escape needs four hex digits");
  return unit;
}

/// simdjson has checked that the string is UTF-8 and ends. Its own unescaping refuses lone surrogates.
std::string unescape(const char* raw, std::size_t plain) {
  constexpr std::string_view letters = "\"\\/bfnrt";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  std::string text;
  while (true) {
    text.append(raw, plain);
    raw += plain;
    if (*raw == '"') return text;
    if (raw[1] == 'u') {
      char32_t point = hex_unit(raw + 2);
      raw += 6;
      if (is_lead_surrogate(point) && raw[0] == '\\' && raw[1] == 'u' && is_trail_surrogate(hex_unit(raw + 2))) {
        point = join_surrogates(point, hex_unit(raw + 2));
        raw += 6;
      }
      std::array<char, 4> bytes{};
      text.append(bytes.data(), put_code_point(point, bytes.data()));
    } else {
      const auto index = letters.find(raw[1]);
      if (index == std::string_view::npos) throw_bad_json("a string has an unknown escape");
      text.push_back(meanings[index]);
      raw += 2;
    }
    for (plain = 0; raw[plain] != '"' && raw[plain] != '\\';) ++plain;
  }
}

/// How many bytes come before the first quote or backslash, found eight at a time.
std::size_t plain_length(const char* raw) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  const auto zero_bytes = [](std::uint64_t word) { return (word - ones) & ~word & ones * 0x80; };
  for (std::size_t length = 0;; length += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, raw + length, sizeof word);
    if (const auto found = zero_bytes(word ^ ones * '"') | zero_bytes(word ^ ones * '\\')) {
      return length + static_cast<std::size_t>(std::countr_zero(found)) / 8;
    }
  }
}

/// simdjson refuses what overflows a double, which JavaScript reads as an infinity, and its 3.0 misreads some
/// numbers of twenty digits or more.
double read_json_number(ondemand::value source) {
  auto token = source.raw_json_token();
  double number = 0;
  const bool is_valid = source.get_double().get(number) == simdjson::SUCCESS;
  if (is_valid && token.size() <= 20) return number;
  token = token.substr(0, token.find_first_of(" \t\r\n"));
  const auto [end, error] = std::from_chars(token.begin(), token.end(), number);
  const bool is_out_of_range = error == std::errc::result_out_of_range;
  if (end != token.end() || !(is_valid || is_out_of_range)) throw_bad_json("a number is malformed");
  static auto* const c_locale = newlocale(LC_NUMERIC_MASK, "C", nullptr);
  return is_out_of_range ? strtod_l(std::string(token).c_str(), nullptr, c_locale) : number;
}

Value read_json_value(ondemand::value source, int depth);

Value read_json_object(ondemand::object source, int depth) {
  Value result;
  ObjectBuilder object(result, depth);
  for (auto entry : source) {
    ondemand::field field = std::move(entry);

    const char* raw = field.key().raw();
    const auto plain = plain_length(raw);
    Value& member = raw[plain] == '"' ? object.add({raw, plain}) : object.add(unescape(raw, plain));
    member = read_json_value(field.value(), depth);
  }
  return result;
}

Value read_json_array(ondemand::array source, int depth) {
  Array array;
  for (auto element : source) {
    if (array.empty()) array.reserve(2);
    array.push_back(read_json_value(element.value(), depth));
  }
  return array;
}

Value read_json_value(ondemand::value source, int depth) {
  switch (source.type().value()) {
    case ondemand::json_type::object:
      if (depth >= max_value_depth) throw_too_deep("read");
      return read_json_object(source.get_object(), depth + 1);
    case ondemand::json_type::array:
      if (depth >= max_value_depth) throw_too_deep("read");
      return read_json_array(source.get_array(), depth + 1);
    case ondemand::json_type::string: {
      const char* raw = source.get_raw_json_string().value().raw();
      const auto plain = plain_length(raw);
      return raw[plain] == '"' ? Value(std::string_view(raw, plain)) : Value(unescape(raw, plain));
    }
    case ondemand::json_type::number: return read_json_number(source);
    case ondemand::json_type::boolean: return source.get_bool().value();
    default:
      if (!source.is_null().value()) throw_bad_json("a word is not true, false or null");
      return nullptr;
  }
}

Value read_json_document(ondemand::parser& parser, std::string_view text, int depth) {
  try {
    ondemand::document document = parser.iterate(text.data(), text.size(), text.size() + parser_padding);
    Value value = read_json_value(document.get_value(), depth);
    if (document.current_location().error() == simdjson::SUCCESS) throw_bad_json("more text follows the value");
    return value;
  } catch (const simdjson::simdjson_error& error) {
    throw_bad_json(error.what());
  }
}

}  // namespace

Value read_padded_json(std::string_view text) {
  // A parser keeps several times its largest input, so a huge text gets its own.
  constexpr std::size_t largest_kept = std::size_t{4} << 20;
  thread_local ondemand::parser kept;
  std::optional<ondemand::parser> own;
  auto& parser = text.size() > largest_kept ? own.emplace() : kept;

  const auto start = text.starts_with('{') ? 0 : text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos) throw_bad_json("the text is empty");
  if (text[start] == '{' || text[start] == '[') return read_json_document(parser, text, 0);

  // On-Demand reads a scalar at the root through another interface; an array around it needs just the one.
  std::string wrapped;
  wrapped.reserve(text.size() + 2 + parser_padding);
  wrapped.append("[").append(text).append("]").append(parser_padding, ' ');
  Value holder = read_json_document(parser, std::string_view(wrapped).substr(0, text.size() + 2), -1);
  if (holder.get<Array>().size() != 1) throw_bad_json("the text is not one value");
  return std::move(holder.get<Array>().front());
}

}  // namespace detail

Value from_json(std::string_view text) {
  const simdjson::padded_string padded(text);
  return detail::read_padded_json(padded);
}

}  // namespace brood
