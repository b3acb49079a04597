#pragma once

// How a message crosses between C++ and the engine: one JSON text and its binary parts. The engine's C interface
// takes a lock for each property, so this is the faster way. js/clone.js is the other side, and lists the tags.

#include <brood/base/function.hpp>
#include <brood/value/value.hpp>

namespace brood::detail {

/// `add_bytes` is given each binary part in turn.
std::string to_tagged_json(const Value& value, const Function<void(std::string_view)>& add_bytes);

Value from_tagged_json(std::string_view text, const Function<std::string_view(unsigned index)>& bytes_at);

/// Whether JSON would carry it unchanged, so that it needs no tags.
bool is_plain_json(const Value& value, int depth = 0);

}  // namespace brood::detail
