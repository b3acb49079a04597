#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include <brood/base/function.hpp>

#include "store/lmdb/store_files.hpp"

struct MDB_env;
struct MDB_txn;

namespace brood::detail::lmdb {

/// An open database file. A process may open each only once, so this is shared by all who ask for it.
class Environment {
 public:
  Environment(const std::filesystem::path& folder, std::uint64_t max_size, bool is_durable);
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  ~Environment();

  /// Lets go of the pages that killed readers were looking at.
  void forget_dead_readers() const noexcept;

  /// Whether its folder still holds the files that are open.
  [[nodiscard]] bool is_in_place() const noexcept { return data_.is_in_place() && lock_.is_in_place(); }
  [[nodiscard]] int data_file() const noexcept;

  [[nodiscard]] const std::filesystem::path& folder() const noexcept { return folder_; }
  [[nodiscard]] std::uint64_t max_size() const noexcept { return max_size_; }

 private:
  friend class Transaction;

  std::filesystem::path folder_;
  std::uint64_t max_size_;
  MDB_env* handle_ = nullptr;
  PlacedFile data_;
  PlacedFile lock_;
};

/// Destroying it undoes what was not committed. The views that it gives are good until its next change or pause.
class Transaction {
 public:
  enum class Mode : std::uint8_t { read, write };

  Transaction(const Environment& environment, Mode mode);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  /// For reading: far cheaper than a new transaction, and with no lock.
  void pause() noexcept;
  void resume();

  [[nodiscard]] std::optional<std::string_view> get(std::string_view key) const;
  /// Visits the entries in order, from `first`, until `visit` returns false.
  void scan(std::string_view first, const Function<bool(std::string_view, std::string_view)>& visit) const;

  /// The value is the two parts together.
  void put(std::string_view key, std::string_view head, std::string_view tail = {});
  void erase(std::string_view key);
  void commit();

  /// Of the commit that it reads, or that it will be.
  [[nodiscard]] std::uint64_t id() const noexcept;
  /// Of the pages that hold entries.
  [[nodiscard]] std::uint64_t used_bytes() const;

 private:
  void check(int status) const;

  const Environment* environment_;
  MDB_txn* handle_ = nullptr;
  unsigned table_ = 0;
};

}  // namespace brood::detail::lmdb
