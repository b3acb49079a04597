#include <fmt/core.h>

#include <map>

#include "base/wtf8.hpp"
#include "value/codec.hpp"
#include "value/object_builder.hpp"
#include "value/v8_cursor.hpp"

namespace brood::detail {
namespace {

using v8::throw_malformed;

/// The empty slots that the sparse arrays of one message may have: each costs memory that the sender did not pay.
constexpr std::size_t most_holes = std::size_t{1} << 24;

std::string copy_of(std::string_view bytes) {
  std::string copy;
  append_in_bulk(copy, bytes);
  return copy;
}

struct SharedValue {
  /// Undefined while it is still being read.
  Value value;
  int height = 0;
};
using SharedValues = std::map<std::uint32_t, SharedValue>;

/// A value is only known to be shared when a later reference names it. So the first pass notes the ids that are
/// referred to, and if there are any, a second pass makes those values shared.
class V8Reader {
 public:
  V8Reader(std::string_view frame, SharedValues& shared)
      : in_(frame), shared_(shared), second_pass_(!shared.empty()), sparse_slots_left_(most_holes + frame.size()) {}

  Value read_message() {
    if (!in_.skip(v8::version)) throw_malformed("it is not in V8's format; do both ends use the same serialization?");
    const auto version = in_.take_varint();
    if (version < v8::written_version || version > v8::newest_version)
      throw_malformed(fmt::format("its format's version, {}, is unknown", version));
    return read(0);
  }

 private:
  /// The commonest values are made where they will stay, since moving a short string means copying it.
  [[gnu::always_inline]] void read_into(Value& target, int depth) {
    const char tag = in_.take_tag();
    if (tag == v8::latin1_string) {
      const auto bytes = in_.take_counted();
      if (!is_ascii(bytes)) [[unlikely]] {
        target = from_latin1(bytes);
      } else if (bytes.size() >= huge_block) [[unlikely]] {
        target = copy_of(bytes);
      } else {
        target.emplace<std::string>(bytes);
      }
    } else if (tag == v8::int32) {
      const auto zigzag = in_.take_varint();
      target.emplace<double>(static_cast<std::int32_t>((zigzag >> 1) ^ (0 - (zigzag & 1))));
    } else if (tag == v8::number) {
      target.emplace<double>(in_.take_double());
    } else if (tag == v8::true_value || tag == v8::false_value) {
      target.emplace<bool>(tag == v8::true_value);
    } else if (tag == v8::object || tag == v8::dense_array || tag == v8::sparse_array) {
      read_with_identity(target, depth, [&] {
        tag == v8::object ? read_object(target, reach(depth + 1))
                          : read_array(target.emplace<Array>(), tag == v8::dense_array, reach(depth + 1));
      });
    } else {
      target = read_other(tag, depth);
    }
  }

  Value read(int depth) {
    Value value;
    read_into(value, depth);
    return value;
  }

  Value read_other(char tag, int depth) {
    switch (tag) {
      case v8::undefined: return {};
      case v8::null: return nullptr;

      case v8::uint32: return static_cast<double>(in_.take_varint());

      case v8::bigint: return read_bigint();

      case v8::utf8_string: return to_valid_utf8(copy_of(in_.take_counted()));
      case v8::utf16_string: return from_utf16(in_.take_counted());
      case v8::reference: return with_any_view(read_reference(depth));
      default: break;
    }
    Value value;
    read_with_identity(value, depth, [&] { value = read_contents(tag, depth); });
    return tag == v8::array_buffer || tag == v8::resizable_array_buffer ? with_any_view(std::move(value))
                                                                        : std::move(value);
  }

  Value read_reference(int depth) {
    const auto id = in_.take_varint();
    if (id >= next_id_) throw_malformed("it refers to an object that it does not hold");
    const auto& [value, height] = shared_[id];
    if (!second_pass_) return {};
    if (value.identity() == nullptr) throw_malformed("it contains a cycle, which a Value cannot hold");
    reach(depth + height);
    return value;
  }

  template <class Fill>
  void read_with_identity(Value& target, int depth, Fill fill) {
    const auto id = next_id_++;
    const int deepest_before = std::exchange(deepest_, depth);
    fill();
    if (second_pass_) [[unlikely]]
      share_if_referred_to(id, target, deepest_ - depth);
    deepest_ = std::max(deepest_, deepest_before);
  }

  void share_if_referred_to(std::uint32_t id, Value& value, int height) {
    const auto shared = shared_.find(id);
    if (shared == shared_.end()) return;
    value = Value::shared(std::move(value));
    shared->second = {value, height};
  }

  int reach(int depth) {
    if (depth > max_value_depth) throw_too_deep("read");
    deepest_ = std::max(deepest_, depth);
    return depth;
  }

  Value read_contents(char tag, int depth) {
    switch (tag) {
      case v8::map: return read_map(reach(depth + 1));
      case v8::set: return read_set(reach(depth + 1));
      case v8::error: return read_error(reach(depth + 1));
      case v8::host_object: return read_host_object(depth);
      case v8::date: return Date(in_.take_double());
      case v8::regexp: return read_regexp();
      case v8::boxed_string: return read_string();
      case v8::boxed_true: return true;
      case v8::boxed_false: return false;
      case v8::boxed_number: return in_.take_double();
      case v8::boxed_bigint: return read_bigint();
      case v8::array_buffer:
      case v8::resizable_array_buffer: {
        const auto size = in_.take_varint();
        if (tag == v8::resizable_array_buffer) in_.take_varint();
        return Buffer(copy_of(in_.take(size)), Buffer::Kind::array_buffer);
      }
      default: throw_malformed(fmt::format("it holds the unknown tag 0x{:02X}", static_cast<unsigned char>(tag)));
    }
  }

  /// A string or a number, as a key is. Nothing else, so that reading it cannot nest.
  Value read_key() {
    const char tag = v8::Cursor(in_).take_tag();
    if (std::string_view("\"cSIUN").find(tag) == std::string_view::npos)
      throw_malformed("a key or a text is not a string");
    return read(0);
  }

  std::string read_string() {
    Value text = read_key();
    return text.is<std::string>() ? std::move(text.get<std::string>()) : fmt::format("{:.0f}", text.get<double>());
  }

  BigInt read_bigint() {
    const auto header = in_.take_varint();
    const auto bytes = in_.take(header / 2);
    BigInt bigint;
    bigint.words.resize((bytes.size() + 7) / 8);
    bytes.copy(reinterpret_cast<char*>(bigint.words.data()), bytes.size());
    while (!bigint.words.empty() && bigint.words.back() == 0) bigint.words.pop_back();
    bigint.negative = (header & 1) != 0 && !bigint.words.empty();
    return bigint;
  }

  void read_object(Value& target, int depth) {
    ObjectBuilder object(target, depth);
    std::size_t count = 0;
    for (; !in_.skip(v8::object_end); ++count) read_into(read_member_of(object), depth);
    in_.expect_count(count);
  }

  [[gnu::always_inline]] Value& read_member_of(ObjectBuilder& object) {
    if (!in_.skip(v8::latin1_string)) return object.add(read_string());
    const auto key = in_.take_counted();
    return is_ascii(key) ? object.add(key) : object.add(from_latin1(key));
  }

  /// Properties other than elements, which JSON drops too, have no place in an `Array`.
  void read_array(Array& array, bool dense, int depth) {
    const std::size_t length = in_.take_varint();
    if (dense) {
      // Each element takes a byte, but nested arrays could each claim all that remain.
      array.reserve(depth > 2 ? std::min(length, std::size_t{256}) : std::min(length, in_.remaining()));
      while (array.size() < length) {
        Value& element = array.emplace_back();
        if (in_.skip(v8::hole)) {
          element = Value::hole();
        } else {
          read_into(element, depth);
        }
      }
    } else {
      if (length > sparse_slots_left_)
        throw_malformed(fmt::format("its arrays have more than {} empty slots", most_holes));
      sparse_slots_left_ -= length;
      array.resize(length, Value::hole());
    }
    std::size_t count = 0;
    for (; !in_.skip(dense ? v8::dense_array_end : v8::sparse_array_end); ++count) {
      const Value key = read_key();
      Value element = read(depth);
      const double index = key.is<double>() ? key.get<double>() : -1;
      if (index >= 0 && index < static_cast<double>(length))
        array[static_cast<std::size_t>(index)] = std::move(element);
    }
    in_.expect_count(count);
    in_.expect_count(length);
  }

  Map read_map(int depth) {
    Map map;
    while (!in_.skip(v8::map_end)) {
      Value key = read(depth);
      map.entries.emplace_back(std::move(key), read(depth));
    }
    in_.expect_count(map.entries.size() * 2);
    return map;
  }

  Set read_set(int depth) {
    Set set;
    while (!in_.skip(v8::set_end)) set.items.push_back(read(depth));
    in_.expect_count(set.items.size());
    return set;
  }

  RegExp read_regexp() {
    RegExp regexp{.source = read_string()};
    const auto bits = in_.take_varint();
    for (const auto& [letter, bit] : v8::regexp_flags) {
      if ((bits & bit) != 0) regexp.flags += letter;
    }
    return regexp;
  }

  ErrorValue read_error(int depth) {
    ErrorValue error;
    for (char field = in_.take_tag(); field != v8::error_end; field = in_.take_tag()) {
      if (field == v8::error_message) {
        error.message = read_string();
      } else if (field == v8::error_stack) {
        error.stack = read_string();
      } else if (field == v8::error_cause) {
        error.cause = read(depth);
      } else {
        const auto* known = std::ranges::find(v8::error_classes, field, &std::pair<char, std::string_view>::first);
        if (known == v8::error_classes.end()) throw_malformed("an Error has an unknown field");
        error.name = known->second;
      }
    }
    return error;
  }

  static Buffer typed(std::size_t kind, std::string_view bytes) {
    if (kind > static_cast<std::size_t>(Buffer::Kind::float16))
      throw_malformed("it holds an unknown kind of typed array");
    Buffer buffer(copy_of(bytes), static_cast<Buffer::Kind>(kind));
    if (bytes.size() % Buffer::element_size(buffer.kind) != 0)
      throw_malformed("a typed array's bytes are not a whole number of elements");
    return buffer;
  }

  /// A typed array, or the plain object that stands in for one of Node's native ones.
  Value read_host_object(int depth) {
    if (in_.take_varint() != 0) return read(reach(depth + 1));
    const auto kind = in_.take_varint();
    return typed(kind, in_.take_counted());
  }

  /// V8 itself, though not Node, writes a typed array as its ArrayBuffer followed by a view.
  Value with_any_view(Value viewed) {
    if (!in_.skip(v8::view)) return viewed;
    const auto id = next_id_++;
    const auto kind = v8::view_letters.find(in_.take_tag());
    const auto offset = in_.take_varint();
    const auto size = in_.take_varint();
    in_.take_varint();
    if (!second_pass_ && !shared_.empty()) return {};
    if (!viewed.is<Buffer>()) throw_malformed("a view has no ArrayBuffer");
    viewed_bytes_ += size;
    if (viewed_bytes_ > max_encoded_size) throw_too_large("read");
    v8::Cursor bytes(std::as_const(viewed).get<Buffer>().bytes);
    bytes.take(offset);
    Value view = typed(kind, bytes.take(size));
    if (second_pass_) share_if_referred_to(id, view, 0);
    return view;
  }

  v8::Cursor in_;
  SharedValues& shared_;
  bool second_pass_;
  /// V8 also calls `Array(n).fill(0)` sparse, so each byte of the frame pays for a slot.
  std::size_t sparse_slots_left_;
  std::uint32_t next_id_ = 0;
  int deepest_ = 0;
  std::size_t viewed_bytes_ = 0;
};

}  // namespace

Value read_v8(std::string_view frame) {
  SharedValues shared;
  Value value = V8Reader(frame, shared).read_message();
  if (!shared.empty()) value = V8Reader(frame, shared).read_message();
  return value;
}

}  // namespace brood::detail
