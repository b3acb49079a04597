#pragma once

#include <exception>
#include <string>

namespace brood::detail {

/// Never empty.
inline std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& standard) {
    return *standard.what() != '\0' ? standard.what() : "it failed without a message";
  } catch (...) {
    return "it threw something that is not a std::exception";
  }
}

}  // namespace brood::detail
