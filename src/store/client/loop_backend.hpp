#pragma once

#include "store/backend.hpp"

namespace brood::detail {

/// This loop's, which is made on first use and lasts until the loop ends.
Backend& loop_backend(const std::shared_ptr<const StoreConfig>& config);

}  // namespace brood::detail
