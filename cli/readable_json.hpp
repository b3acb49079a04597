#pragma once

#include <brood/value/value.hpp>

namespace brood::cli {

/// JSON that also shows what `to_json` would empty or refuse. A Map is its pairs, a Set its items, an Error its name
/// and message, and the rest is a string as JavaScript would write it, such as "5n".
std::string readable_json(const Value& value);

}  // namespace brood::cli
