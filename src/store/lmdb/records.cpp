#include "store/lmdb/records.hpp"

#include <endian.h>
#include <fmt/core.h>

#include <chrono>

#include <brood/base/error.hpp>

#include "store/lmdb/version_1.hpp"

namespace brood::detail {

std::uint64_t milliseconds_since_1970() noexcept {
  return static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1));
}

std::string bytes_of_number(std::uint64_t number) {
  number = htobe64(number);
  return {reinterpret_cast<const char*>(&number), number_size};
}

std::uint64_t number_at(std::string_view bytes) {
  std::uint64_t number = 0;
  bytes.copy(reinterpret_cast<char*>(&number), number_size);
  return be64toh(number);
}

Record find_record(const lmdb::Transaction& transaction, std::string_view key) {
  const auto entry = transaction.get(std::string("k").append(key));
  return entry ? Record::of(*entry) : Record();
}

std::uint64_t prepare_database(const lmdb::Environment& environment) {
  const auto& folder = environment.folder();
  lmdb::Transaction transaction(environment, lmdb::Transaction::Mode::write);
  const auto version = transaction.get("v").value_or("1");
  if (version == store_format_version) return number_at(transaction.get("g").value_or(""));
  if (version != "1") {
    throw Error(std::errc::not_supported, "use the store in", folder.native(),
                fmt::format("its format is version {}, from a newer Brood", version));
  }
  version_1::replay_journal(folder, transaction);
  transaction.put("v", store_format_version);
  transaction.put("g", bytes_of_number(1));
  for (const char* stale : segment_file_names) std::filesystem::remove(folder / stale);
  transaction.commit();
  version_1::remove_journal(folder);
  return 1;
}

}  // namespace brood::detail
