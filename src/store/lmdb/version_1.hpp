#pragma once

#include "store/lmdb/lmdb.hpp"

// Version 1 of the store has the same "k" and "e" entries, and no "g". Its file `journal` holds the changes of one
// LMDB transaction that was still open.

namespace brood::detail::version_1 {

/// Makes those changes again, if they are this transaction's.
void replay_journal(const std::filesystem::path& folder, lmdb::Transaction& transaction);
void remove_journal(const std::filesystem::path& folder);

}  // namespace brood::detail::version_1
