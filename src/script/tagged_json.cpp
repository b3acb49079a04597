#include "script/tagged_json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <unordered_map>

#include <brood/value/convert.hpp>

#include "value/codec.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t digits_per_word = 16;

bool is_json_scalar(const Value& value) {
  if (!value.is<double>()) return value.is<std::string>() || value.is<bool>() || value.is<std::nullptr_t>();
  return std::isfinite(value.get<double>()) && (value.get<double>() != 0 || !std::signbit(value.get<double>()));
}

class Tagger {
 public:
  explicit Tagger(const Function<void(std::string_view)>& add_bytes) noexcept : add_bytes_(&add_bytes) {}

  void write(const Value& value, int depth) {
    if (const Value* identity = value.identity()) {
      const auto [known, is_new] = ids_.try_emplace(identity, ids_.size());
      const auto id = known->second;
      open(is_new ? "shared" : "again");
      add(id, depth);
      if (is_new) add(*identity, depth);
      out.push(']');
    } else if (is_json_scalar(value)) {
      write_json(value, out);
    } else {
      if (depth > max_value_depth) throw_too_deep("write");
      write_tagged(value, depth + 1);
      out.push(']');
    }
  }

  ByteBuffer out;

 private:
  void open(std::string_view tag) {
    out.append("[\"");
    out.append(tag);
    out.push('"');
  }

  void add(const Value& value, int depth) {
    out.push(',');
    write(value, depth);
  }

  void add_all(std::string_view tag, const Array& values, int depth) {
    open(tag);
    for (const auto& value : values) add(value, depth);
  }

  void write_tagged(const Value& value, int depth) {
    switch (value.type()) {
      case Value::Type::array: add_all("array", value.get<Array>(), depth); break;
      case Value::Type::set: add_all("set", value.get<Set>().items, depth); break;
      case Value::Type::date: add_all("date", {value.get<Date>().milliseconds}, depth); break;
      case Value::Type::regexp:
        add_all("regexp", {value.get<RegExp>().source, value.get<RegExp>().flags}, depth);
        break;
      case Value::Type::number: add_all("number", {special_number(value.get<double>())}, depth); break;
      case Value::Type::bigint:
        add_all("bigint", {value.get<BigInt>().negative, hex_digits(value.get<BigInt>())}, depth);
        break;
      case Value::Type::object:
        open("object");
        for (const auto& [key, member] : value.get<Object>()) {
          add(key, depth);
          add(member, depth);
        }
        break;
      case Value::Type::map:
        open("map");
        for (const auto& [key, mapped] : value.get<Map>().entries) {
          add(key, depth);
          add(mapped, depth);
        }
        break;
      case Value::Type::error: {
        const auto& [name, message, stack, cause] = value.get<ErrorValue>();
        add_all("error", {name, message, stack}, depth);
        add(cause, depth);
        break;
      }
      case Value::Type::buffer:
        (*add_bytes_)(value.get<Buffer>().bytes);
        add_all("bytes", {value.get<Buffer>().kind, binary_parts_++}, depth);
        break;
      default: open("undefined");
    }
  }

  static const char* special_number(double number) {
    if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
    return number == 0 ? "-0" : "NaN";
  }

  static std::string hex_digits(const BigInt& bigint) {
    return fmt::format("0{:016x}", fmt::join(bigint.words.rbegin(), bigint.words.rend(), ""));
  }

  const Function<void(std::string_view)>* add_bytes_;
  std::unordered_map<const Value*, std::size_t> ids_;
  unsigned binary_parts_ = 0;
};

class Untagger {
 public:
  explicit Untagger(const Function<std::string_view(unsigned)>& bytes_at) noexcept : bytes_at_(&bytes_at) {}

  Value read(Value node) {
    if (!node.is<Array>()) return node;
    Array parts = std::move(node.get<Array>());
    const auto tag = parts.at(0).get<std::string>();
    parts.erase(parts.begin());
    for (auto& part : parts) part = read(std::move(part));
    const auto text = [&](std::size_t index) { return std::move(parts.at(index).get<std::string>()); };

    if (tag == "array") return parts;
    if (tag == "object") {
      Object object;
      object.reserve(parts.size() / 2);
      for (std::size_t index = 0; index < parts.size(); index += 2)
        object[text(index)] = std::move(parts.at(index + 1));
      return object;
    }
    if (tag == "map") {
      Map map;
      for (std::size_t index = 0; index < parts.size(); index += 2)
        map.entries.emplace_back(std::move(parts[index]), std::move(parts.at(index + 1)));
      return map;
    }
    if (tag == "set") return Set{std::move(parts)};
    if (tag == "number") return std::stod(text(0));
    if (tag == "bigint") return bigint_from(parts.at(0).get<bool>(), text(1));
    if (tag == "date") return Date(parts.at(0).get<double>());
    if (tag == "regexp") return RegExp{text(0), text(1)};
    if (tag == "error") return ErrorValue{text(0), text(1), text(2), std::move(parts.at(3))};
    if (tag == "bytes") {
      const auto bytes =
          (*bytes_at_)(parts.at(1).as<unsigned>()).substr(parts.at(2).as<std::size_t>(), parts.at(3).as<std::size_t>());
      return Buffer(std::string(bytes), parts[0].as<Buffer::Kind>());
    }
    if (tag == "shared") return shared_[parts.at(0).get<double>()] = Value::shared(std::move(parts.at(1)));
    if (tag == "again") return shared_.at(parts.at(0).get<double>());
    return {};
  }

 private:
  static BigInt bigint_from(bool negative, std::string_view digits) {
    BigInt bigint;
    bigint.negative = negative;
    while (!digits.empty() && digits != "0") {
      const auto lowest = digits.substr(digits.size() - std::min(digits.size(), digits_per_word));
      std::from_chars(lowest.begin(), lowest.end(), bigint.words.emplace_back(), 16);
      digits.remove_suffix(lowest.size());
    }
    return bigint;
  }

  const Function<std::string_view(unsigned)>* bytes_at_;
  std::map<double, Value> shared_;
};

}  // namespace

bool is_plain_json(const Value& value, int depth) {
  if (value.identity() != nullptr || depth > max_value_depth) return false;
  const auto is_plain = [depth](const Value& part) { return is_plain_json(part, depth + 1); };
  if (value.is<Array>()) return std::ranges::all_of(value.get<Array>(), is_plain);
  return value.is<Object>() ? std::ranges::all_of(value.get<Object>(), is_plain, &Member::value)
                            : is_json_scalar(value);
}

std::string to_tagged_json(const Value& value, const Function<void(std::string_view)>& add_bytes) {
  Tagger tagger(add_bytes);
  tagger.write(value, 0);
  return std::string(tagger.out.view());
}

Value from_tagged_json(std::string_view text, const Function<std::string_view(unsigned)>& bytes_at) {
  return Untagger(bytes_at).read(from_json(text));
}

}  // namespace brood::detail
