#pragma once

#include <brood/process/options.hpp>

namespace brood::detail {

/// What Node's `buffer.toString(encoding)` gives, as UTF-8.
std::string encode_output(std::string bytes, Encoding encoding);

}  // namespace brood::detail
