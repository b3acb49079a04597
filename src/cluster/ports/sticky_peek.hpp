#pragma once

#include <brood/core/task.hpp>

#include "front/sticky.hpp"

namespace brood::detail {

/// A hash of who is calling, found without taking any byte from the connection. Nothing if there is no telling. A
/// cookie is given in a response, which this never sees, so the address stands in for one.
Task<std::optional<std::uint64_t>> identify_client(const Sticky& sticky, int connection);

}  // namespace brood::detail
