#include <fmt/core.h>

#include <cmath>
#include <unordered_map>

#include "base/wtf8.hpp"
#include "value/codec.hpp"
#include "value/v8_format.hpp"

namespace brood::detail {
namespace {

[[noreturn]] void throw_unwritable(std::string_view cause) {
  throw Error(std::errc::invalid_argument, "write", "a message", cause);
}

class V8Writer {
 public:
  explicit V8Writer(ByteBuffer& out) : out_(out), start_(out.size()) {}

  /// Says whether JSON would have carried the value unchanged.
  bool write_message(const Value& value) {
    write_counted(v8::version, v8::written_version);
    write(value, 0);
    return fits_json_;
  }

 private:
  static constexpr std::size_t longest_header = 11;

  [[gnu::always_inline]] void write(const Value& value, int depth) {
    switch (value.type()) {
      case Value::Type::undefined:
        fits_json_ = false;
        out_.push(v8::undefined);
        break;
      case Value::Type::null: out_.push(v8::null); break;
      case Value::Type::boolean: out_.push(value.get<bool>() ? v8::true_value : v8::false_value); break;
      case Value::Type::number: write_number(value.get<double>()); break;
      case Value::Type::string: write_string(value.get<std::string>()); break;
      case Value::Type::bigint: write_bigint(value.get<BigInt>()); break;
      default: write_with_identity(value, depth + 1);
    }
    if (out_.size() - start_ > max_encoded_size) throw_too_large("write");
  }

  /// Everything but a primitive takes the next id, by which a later copy of a shared value refers to it.
  void write_with_identity(const Value& value, int depth) {
    if (value.identity() != nullptr || !(value.is<Object>() || value.is<Array>())) fits_json_ = false;
    if (const Value* identity = value.identity()) {
      if (!ids_) ids_.emplace();
      if (const auto [known, is_new] = ids_->try_emplace(identity, next_id_); !is_new) {
        out_.push(v8::reference);
        write_varint(known->second);
        return;
      }
    }
    ++next_id_;
    switch (value.type()) {
      case Value::Type::date: write_double(v8::date, value.get<Date>().milliseconds); return;
      case Value::Type::regexp: write_regexp(value.get<RegExp>()); return;
      case Value::Type::buffer: write_buffer(value.get<Buffer>()); return;
      default: break;
    }
    if (depth > max_value_depth) throw_too_deep("write");
    switch (value.type()) {
      case Value::Type::object: write_object(value.get<Object>(), depth); break;
      case Value::Type::array: write_array(value.get<Array>(), depth); break;
      case Value::Type::map: write_map(value.get<Map>(), depth); break;
      case Value::Type::set: write_set(value.get<Set>(), depth); break;
      default: write_error(value.get<ErrorValue>(), depth);
    }
  }

  static char* put_varint(std::uint64_t number, char* out) {
    for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
    *out++ = static_cast<char>(number);
    return out;
  }

  void write_varint(std::uint64_t number) { out_.commit_to(put_varint(number, out_.room(longest_header))); }

  [[gnu::always_inline]] void write_counted(char tag, std::size_t count) {
    char* out = out_.room(longest_header);
    *out = tag;
    out_.commit_to(put_varint(count, out + 1));
  }

  void write_double(char tag, double number) {
    if (!std::isfinite(number) || number == 0) fits_json_ = false;  // A zero here is a negative one.
    char* out = out_.room(1 + sizeof number);
    *out = tag;
    std::memcpy(out + 1, &number, sizeof number);
    out_.commit(1 + sizeof number);
  }

  void write_number(double number) {
    if (std::abs(number) < 0x1p31) {
      const auto whole = static_cast<std::int32_t>(number);
      if (whole == number && (whole != 0 || !std::signbit(number))) {
        write_counted(v8::int32, (static_cast<std::uint32_t>(whole) << 1) ^ static_cast<std::uint32_t>(whole >> 31));
        return;
      }
    }
    write_double(v8::number, number);
  }

  void write_bigint(const BigInt& bigint) {
    fits_json_ = false;
    auto size = bigint.words.size();
    while (size > 0 && bigint.words[size - 1] == 0) --size;
    size *= sizeof(std::uint64_t);
    write_counted(v8::bigint, (size * 2) + (bigint.negative && size > 0 ? 1 : 0));
    out_.append({reinterpret_cast<const char*>(bigint.words.data()), size});
  }

  [[gnu::always_inline]] void write_string(std::string_view text) {
    char* tag = out_.room(longest_header + text.size());
    char* bytes = put_varint(text.size(), tag + 1);
    const bool ascii = copy_checking_ascii(text, bytes);
    if (ascii || is_utf8(text)) {
      *tag = ascii ? v8::latin1_string : v8::utf8_string;
      out_.commit_to(bytes + text.size());
    } else {
      write_utf16(text);
    }
  }

  /// Only UTF-16 can carry a lone surrogate.
  void write_utf16(std::string_view text) {
    const auto units = to_utf16(text);
    write_counted(v8::utf16_string, units.size() * 2);
    out_.append({reinterpret_cast<const char*>(units.data()), units.size() * 2});
  }

  void write_object(const Object& object, int depth) {
    out_.push(v8::object);
    for (const auto& [key, member] : object) {
      write_string(key);
      write(member, depth);
    }
    write_counted(v8::object_end, object.size());
  }

  void write_array(const Array& array, int depth) {
    write_counted(v8::dense_array, array.size());
    for (const auto& element : array) {
      fits_json_ &= !element.is_hole();
      element.is_hole() ? out_.push(v8::hole) : write(element, depth);
    }
    write_counted(v8::dense_array_end, 0);
    write_varint(array.size());
  }

  void write_map(const Map& map, int depth) {
    out_.push(v8::map);
    for (const auto& [key, mapped] : map.entries) {
      write(key, depth);
      write(mapped, depth);
    }
    write_counted(v8::map_end, map.entries.size() * 2);
  }

  void write_set(const Set& set, int depth) {
    out_.push(v8::set);
    for (const auto& item : set.items) write(item, depth);
    write_counted(v8::set_end, set.items.size());
  }

  void write_regexp(const RegExp& regexp) {
    std::uint32_t bits = 0;
    for (const char letter : regexp.flags) {
      const auto* flag = std::ranges::find(v8::regexp_flags, letter, &std::pair<char, std::uint32_t>::first);
      if (flag == v8::regexp_flags.end()) throw_unwritable(fmt::format("'{}' is not a flag of a RegExp", letter));
      bits |= flag->second;
    }
    out_.push(v8::regexp);
    write_string(regexp.source);
    write_varint(bits);
  }

  void write_buffer(const Buffer& buffer) {
    if (buffer.bytes.size() % Buffer::element_size(buffer.kind) != 0)
      throw_unwritable("a typed array's bytes are not a whole number of elements");
    if (buffer.bytes.size() > max_encoded_size) throw_too_large("write");
    if (buffer.kind == Buffer::Kind::array_buffer) {
      out_.push(v8::array_buffer);
    } else {
      write_counted(v8::host_object, 0);
      write_varint(static_cast<std::uint64_t>(buffer.kind));
    }
    write_varint(buffer.bytes.size());
    out_.append(buffer.bytes);
  }

  // Node 22 and later die on any other order of the fields.
  void write_error(const ErrorValue& error, int depth) {
    out_.push(v8::error);
    for (const auto& [letter, name] : v8::error_classes) {
      if (name == error.name) out_.push(letter);
    }
    if (!error.message.empty()) {
      out_.push(v8::error_message);
      write_string(error.message);
    }
    if (!error.stack.empty()) {
      out_.push(v8::error_stack);
      write_string(error.stack);
    }
    if (!error.cause.is<Undefined>()) {
      out_.push(v8::error_cause);
      write(error.cause, depth);
    }
    out_.push(v8::error_end);
  }

  ByteBuffer& out_;
  std::size_t start_;
  std::optional<std::unordered_map<const Value*, std::uint32_t>> ids_;
  std::uint32_t next_id_ = 0;
  bool fits_json_ = true;
};

}  // namespace

void write_v8(const Value& value, ByteBuffer& out) { V8Writer(out).write_message(value); }

void write_json_as_v8(const Value& value, ByteBuffer& out) {
  const auto start = out.size();
  if (V8Writer(out).write_message(value)) return;
  out.commit_to(out.data() + start);
  write_v8(from_json(to_json(value)), out);
}

}  // namespace brood::detail
