#pragma once

#include "store/lmdb/lmdb.hpp"

namespace brood::detail {

/// Keeps other hosts from taking this database for one that is not in use, for as long as it is open.
void mark_as_written_to(const lmdb::Environment& environment) noexcept;

/// Copies a database whose files were deleted, moved or replaced back into its folder, and opens the copy. All must
/// have been merged. Another database that is found there moves to a subfolder, unless a host is writing to it.
std::shared_ptr<const lmdb::Environment> restore(const lmdb::Environment& lost);

}  // namespace brood::detail
