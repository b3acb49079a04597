#pragma once

#include <brood/batch/each.hpp>

#include "batch/inputs.hpp"

namespace brood::detail {

/// `batch::each`, for any source. It leaves `null_separated` to whoever has made that.
Task<batch::Tally> run_batch(std::vector<std::string> command, std::unique_ptr<InputSource> source,
                             batch::EachOptions options);

}  // namespace brood::detail
