#include "random_value.hpp"

#include <bit>
#include <cmath>
#include <random>

#include "base/wtf8.hpp"

namespace brood::test {
namespace {

class ValueMaker {
 public:
  ValueMaker(std::uint64_t seed, Serialization mode, Buffer::Kind for_buffer)
      : random_(seed), advanced_(mode == Serialization::advanced), for_buffer_(for_buffer) {}

  Value value(int depth) {
    const auto kind = below(advanced_ ? 14 : 7);
    if (depth > 0 && kind >= 4 && kind <= 6) return kind == 4 ? Value(array(depth)) : Value(object(depth));
    if (depth > 0 && kind >= 11) return container(kind, depth);
    switch (kind) {
      case 0: return below(2) == 0 ? Value(nullptr) : Value(below(2) == 0);
      case 1: return number();
      case 7: return below(2) == 0 ? Value() : Value(Date(static_cast<double>(below(8'000'000'000'000)) - 4e12));
      case 8: return bigint();
      case 9: return RegExp{"a+[b-c]" + std::to_string(below(100)), below(2) == 0 ? "" : "gimsuy"};
      case 10: return buffer();
      default: return text();
    }
  }

 private:
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  double number() {
    if (below(2) == 0) return static_cast<double>(static_cast<std::int64_t>(random_()) >> below(64));
    const auto any = std::bit_cast<double>(random_());
    return advanced_ || std::isfinite(any) ? any : 0.5;
  }

  /// UTF-16 from ranges that reach every escape, every length of UTF-8, and paired and lone surrogates.
  std::string text() {
    static constexpr std::array<std::pair<unsigned, unsigned>, 5> ranges{
        {{0x20, 0x60}, {0, 0x80}, {0, 0x100}, {0, 0x10000}, {0xDBF0, 0x20}}};
    const auto [first, count] = ranges[below(ranges.size())];
    std::u16string units(below(below(20) == 0 ? 5000 : 20), u'\0');
    for (auto& unit : units) unit = static_cast<char16_t>(first + below(count));
    return detail::from_utf16({reinterpret_cast<const char*>(units.data()), units.size() * 2});
  }

  BigInt bigint() {
    BigInt result;
    for (auto count = below(4); count > 0; --count) result.words.push_back(random_() | 1);
    result.negative = !result.words.empty() && below(2) == 0;
    return result;
  }

  Buffer buffer() {
    // Node 20 has no Float16Array.
    const auto kind = below(14);
    std::string bytes(below(6) * 8, '\0');
    for (auto& byte : bytes) byte = static_cast<char>(random_());
    if (static_cast<Buffer::Kind>(kind) == Buffer::Kind::buffer) return Buffer(std::move(bytes), for_buffer_);
    return Buffer(std::move(bytes), kind == 13 ? Buffer::Kind::array_buffer : static_cast<Buffer::Kind>(kind));
  }

  Array array(int depth) {
    Array result(below(6));
    for (auto& element : result) element = value(depth - 1);
    return result;
  }

  Object object(int depth) {
    Object result;
    // The prefix keeps a key from looking like an index, which JavaScript would move to the front.
    for (auto count = below(below(10) == 0 ? 40 : 5); count > 0; --count) result["k" + text()] = value(depth - 1);
    return result;
  }

  Value container(std::uint64_t kind, int depth) {
    if (kind == 11) return ErrorValue{below(2) == 0 ? "Error" : "RangeError", text(), "at " + text(), value(depth - 1)};
    Map map;
    Set set;
    for (auto index = below(4); index > 0; --index) {
      map.entries.emplace_back(index, value(depth - 1));
      set.items.emplace_back(array(depth - 1));
    }
    return kind == 12 ? Value(std::move(map)) : Value(std::move(set));
  }

  std::mt19937_64 random_;
  bool advanced_;
  Buffer::Kind for_buffer_;
};

}  // namespace

Value random_value(std::uint64_t seed, Serialization mode, Buffer::Kind for_buffer) {
  return Array{ValueMaker(seed, mode, for_buffer).value(4)};
}

rc::Gen<Value> any_value(Serialization mode) {
  return rc::gen::map(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()),
                      [mode](std::uint64_t seed) { return random_value(seed, mode); });
}

}  // namespace brood::test
