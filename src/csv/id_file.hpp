#pragma once

#include <brood/csv/search.hpp>

#include "csv/columns.hpp"
#include "csv/id_set.hpp"

namespace brood::detail {

/// Adds the ids of a bare list or a CSV, and gives the column of the searched file that its header names, if it has
/// one. `chosen` is the column that the user has named. What a person should check goes in `notes`.
std::optional<std::size_t> read_id_file(const csv::Ids& wanted, const Columns& columns,
                                        std::optional<std::size_t> chosen, IdSet& ids, std::vector<std::string>& notes);

}  // namespace brood::detail
