#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/lmdb/lmdb.hpp"

// The store's format on disk, version 2: a folder with an LMDB database, and a journal of the changes that have not
// been merged into it. One table holds four kinds of entry, told apart by their first byte:
//
//     "v"                   the version, "2"
//     "g"                   the first generation of the journal that has not been merged
//     "k" key               expiry, then the stored value
//     "e" expiry key        nothing: an index of the keys that expire
//
// An expiry is milliseconds since 1970, or 0 for never. It and a generation take eight bytes, with the highest first.

namespace brood::detail {

inline constexpr std::string_view store_format_version = "2";
inline constexpr std::size_t number_size = sizeof(std::uint64_t);

std::uint64_t milliseconds_since_1970() noexcept;
std::string bytes_of_number(std::uint64_t number);
std::uint64_t number_at(std::string_view bytes);

/// What a key holds.
struct Record {
  static Record of(std::string_view entry) { return {entry.substr(number_size), number_at(entry)}; }

  [[nodiscard]] bool is_live() const { return value && (expiry == 0 || expiry > milliseconds_since_1970()); }

  /// None if the key has been deleted, or was never set.
  std::optional<std::string_view> value{};
  std::uint64_t expiry = 0;
};

/// In the database alone, and even one that has expired.
Record find_record(const lmdb::Transaction& transaction, std::string_view key);

/// Makes a new database ready, or brings one of version 1 up to this version. Gives its "g".
std::uint64_t prepare_database(const lmdb::Environment& environment);

}  // namespace brood::detail
