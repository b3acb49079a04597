#pragma once

#include <brood/csv/search.hpp>

#include "batch/inputs.hpp"

namespace brood::cli {

/// The records of a CSV file, read as `search` reads them. It blocks until it has the header, and says on stderr what
/// it has assumed.
std::unique_ptr<detail::InputSource> records_of(const std::string& path, const csv::SearchOptions& options,
                                                const std::vector<std::string>& command);

}  // namespace brood::cli
