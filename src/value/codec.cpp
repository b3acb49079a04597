#include "value/codec.hpp"

#include <fmt/core.h>

namespace brood::detail {

void throw_too_deep(std::string_view operation) {
  throw Error(std::errc::bad_message, operation, "a message",
              fmt::format("it is nested more than {} levels deep", max_value_depth));
}

void throw_too_large(std::string_view operation) {
  throw Error(std::errc::message_size, operation, "a message",
              fmt::format("it is larger than {} MiB", max_encoded_size >> 20));
}

}  // namespace brood::detail
