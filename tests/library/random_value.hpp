#pragma once

#include "support.hpp"

namespace brood::test {

/// Values that survive the given serialization unchanged.
Value random_value(std::uint64_t seed, Serialization mode);
rc::Gen<Value> any_value(Serialization mode);

}  // namespace brood::test

namespace brood {

inline void showValue(const Value& value, std::ostream& out) {
  PrintTo(value, &out);
}  // NOLINT(readability-identifier-naming)

}  // namespace brood
