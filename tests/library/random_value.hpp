#pragma once

#include "support.hpp"

namespace brood::test {

/// Values that survive the given serialization unchanged.
/// In a worker, on Node too, a Buffer turns into a Uint8Array: `for_buffer` is the kind to use in its place.
Value random_value(std::uint64_t seed, Serialization mode, Buffer::Kind for_buffer = Buffer::Kind::buffer);
rc::Gen<Value> any_value(Serialization mode);

}  // namespace brood::test

namespace brood {

// NOLINTNEXTLINE(readability-identifier-naming)
inline void showValue(const Value& value, std::ostream& out) { PrintTo(value, &out); }

}  // namespace brood
