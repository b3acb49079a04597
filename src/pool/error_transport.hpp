#pragma once

#include <exception>

#include <brood/value/value.hpp>

namespace brood::detail {

/// An exception, as a message for another process.
Value transport_error(const std::exception_ptr& error);

/// An `Error` and the standard exceptions come back as themselves; a class derived from one, as its base; and
/// anything else, JavaScript's errors included, as a `ForeignError`.
[[noreturn]] void rethrow_transported(const Value& error, std::string_view job);

}  // namespace brood::detail
