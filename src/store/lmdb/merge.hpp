#pragma once

#include "store/lmdb/journal.hpp"

namespace brood::detail {

/// Moves the journal's older generation, if it has two, into the database, and then reclaims some expired keys. It
/// may run beside the journal's writer, and be run again after a failure. Gives the next expiry, or 0.
std::uint64_t merge(const Journal& journal, const lmdb::Environment& environment);

}  // namespace brood::detail
