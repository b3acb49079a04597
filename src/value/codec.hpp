#pragma once

#include <brood/base/error.hpp>
#include <brood/value/json.hpp>

#include "base/byte_buffer.hpp"

namespace brood::detail {

/// The most that one encoded value may take. V8 cannot hold a longer string.
inline constexpr std::size_t max_encoded_size = std::size_t{512} << 20;

/// A parser may look at this many bytes past the end of its input.
inline constexpr std::size_t parser_padding = 64;

void write_json(const Value& value, ByteBuffer& out);
/// `text` must be followed by `parser_padding` readable bytes.
Value read_padded_json(std::string_view text);

/// V8's format as Node's `advanced` channel uses it.
void write_v8(const Value& value, ByteBuffer& out);
Value read_v8(std::string_view frame);
/// Writes in V8's format, which is faster, the value that would have come through JSON.
void write_json_as_v8(const Value& value, ByteBuffer& out);

[[noreturn]] void throw_too_deep(std::string_view operation);
[[noreturn]] void throw_too_large(std::string_view operation);

}  // namespace brood::detail
