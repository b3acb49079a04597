#include "store/stored_value.hpp"

#include <charconv>
#include <cmath>

#include "store/packet.hpp"
#include "value/codec.hpp"

namespace brood::detail {
namespace {

constexpr char v8_mark = '\xFF';

constexpr char begins_surrogates = '\xED';

bool can_stand_for_itself(std::string_view text) { return !has_other_spellings(text) && !stored_count(text); }

bool is_same_value(const Value& left, const Value& right) {
  if (left.is<Array>() && right.is<Array>())
    return std::ranges::equal(left.get<Array>(), right.get<Array>(), is_same_value);
  if (!left.is<Object>() || !right.is<Object>()) return left == right;
  const auto& others = right.get<Object>();
  return left.get<Object>().size() == others.size() &&
         std::ranges::all_of(left.get<Object>(), [&](const Member& member) {
           const auto* other = others.find(member.key);
           return other != nullptr && is_same_value(member.value, *other);
         });
}

}  // namespace

std::optional<std::int64_t> stored_count(std::string_view bytes) noexcept {
  std::int64_t count = 0;
  const auto [end, error] = std::from_chars(bytes.begin(), bytes.end(), count);
  if (error != std::errc() || end != bytes.end() || std::abs(static_cast<double>(count)) > largest_count)
    return std::nullopt;
  const bool has_leading_zero = bytes != "0" && (bytes.starts_with('0') || bytes.starts_with("-0"));
  return has_leading_zero ? std::nullopt : std::optional(count);
}

std::optional<std::string> to_stored(const Value& value) {
  if (value.is<Undefined>()) return std::nullopt;
  if (value.is<std::string>() && can_stand_for_itself(value.get<std::string>())) return value.get<std::string>();
  if (value.is<double>()) {
    const double number = value.get<double>();
    const bool is_whole = std::abs(number) <= largest_count && number == std::trunc(number);
    if (is_whole && (number != 0 || !std::signbit(number))) return std::to_string(static_cast<std::int64_t>(number));
  }
  ByteBuffer bytes;
  write_v8(value, bytes);
  return std::string(bytes.view());
}

Value from_stored(std::optional<std::string> bytes) {
  if (!bytes) return {};
  if (bytes->starts_with(v8_mark)) return read_v8(*bytes);
  if (const auto count = stored_count(*bytes)) return *count;
  return std::move(*bytes);
}

bool has_other_spellings(std::optional<std::string_view> bytes) noexcept {
  return bytes && (bytes->starts_with(v8_mark) || bytes->find(begins_surrogates) != std::string_view::npos);
}

bool is_same_stored(std::optional<std::string_view> left, std::optional<std::string_view> right) {
  if (left == right || !has_other_spellings(left) || !has_other_spellings(right)) return left == right;
  try {
    return is_same_value(from_stored(std::string(*left)), from_stored(std::string(*right)));
  } catch (const Error&) {  // From Node, it may hold a cycle.
    return false;
  }
}

}  // namespace brood::detail
