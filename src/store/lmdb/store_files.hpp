#pragma once

#include <sys/types.h>

#include <array>
#include <filesystem>

#include <brood/base/fd.hpp>

// The files in a store's folder, as files. The open ones go on working after they are deleted, so only their
// identities tell whether a restart would find them.

namespace brood::detail {

inline constexpr const char* data_file_name = "data.mdb";
inline constexpr const char* lock_file_name = "lock.mdb";
inline constexpr std::array segment_file_names{"journal-0", "journal-1"};
inline constexpr const char* index_file_name = "index";

/// No other file gets the same while this one is open. Zero for a file that cannot be found.
struct FileId {
  static FileId of(int file) noexcept;
  static FileId at(const std::filesystem::path& path) noexcept;

  dev_t device = 0;
  ino_t inode = 0;

  friend auto operator<=>(const FileId&, const FileId&) = default;
};

/// Remembers which file a path led to.
class PlacedFile {
 public:
  PlacedFile() = default;
  PlacedFile(std::filesystem::path path, FileId id) : path_(std::move(path)), id_(id) {}

  /// False once it has been deleted, moved or replaced.
  [[nodiscard]] bool is_in_place() const noexcept { return FileId::at(path_) == id_; }
  [[nodiscard]] FileId id() const noexcept { return id_; }

 private:
  std::filesystem::path path_;
  FileId id_;
};

/// Makes a file of at least that size that has all its blocks. On a full disk, touching a mapped page that has none
/// raises SIGBUS.
Fd open_allocated(const std::filesystem::path& path, std::size_t least_size);

/// A new file survives a power cut only if the folders that lead to it do.
void sync_folders(std::filesystem::path folder);

}  // namespace brood::detail
