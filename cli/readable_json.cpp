#include "readable_json.hpp"

#include <fmt/core.h>

#include <cmath>

#include <brood/value/json.hpp>

namespace brood::cli {
namespace {

std::string decimal_of(const BigInt& bigint) {
  constexpr std::uint64_t group_limit = 1'000'000'000;
  std::vector<std::uint64_t> groups{0};  // Of nine digits, the lowest first.
  const auto append_bits = [&](std::uint64_t carry) {
    for (auto& group : groups) {
      carry += group << 32;
      group = carry % group_limit;
      carry /= group_limit;
    }
    for (; carry > 0; carry /= group_limit) groups.push_back(carry % group_limit);
  };
  for (auto index = bigint.words.size(); index-- > 0;) {
    append_bits(bigint.words[index] >> 32);
    append_bits(bigint.words[index] & 0xFFFF'FFFF);
  }
  auto digits = fmt::format("{}{}", bigint.negative ? "-" : "", groups.back());
  for (auto index = groups.size() - 1; index-- > 0;) digits += fmt::format("{:09}", groups[index]);
  return digits;
}

Value readable_number(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return number;
}

Value readable(const Value& value) {
  Array items;
  Object members;
  switch (value.type()) {
    case Value::Type::number: return readable_number(value.get<double>());
    case Value::Type::bigint: return decimal_of(value.get<BigInt>()) + "n";
    case Value::Type::regexp: return fmt::format("/{}/{}", value.get<RegExp>().source, value.get<RegExp>().flags);
    case Value::Type::error:
      return Object{{"name", value.get<ErrorValue>().name}, {"message", value.get<ErrorValue>().message}};
    case Value::Type::buffer: return Buffer(value.get<Buffer>().bytes);
    case Value::Type::object:
      for (const auto& [key, member] : value.get<Object>()) members[key] = readable(member);
      return members;
    case Value::Type::map:
      for (const auto& [key, mapped] : value.get<Map>().entries)
        items.emplace_back(Array{readable(key), readable(mapped)});
      return items;
    case Value::Type::array:
    case Value::Type::set:
      for (const auto& item : value.is<Set>() ? value.get<Set>().items : value.get<Array>())
        items.push_back(readable(item));
      return items;
    default: return value;
  }
}

}  // namespace

std::string readable_json(const Value& value) { return to_json(readable(value)); }

}  // namespace brood::cli
