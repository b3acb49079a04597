#include "store/lmdb/store_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <brood/base/error.hpp>

namespace brood::detail {
namespace {

/// Not `stat`: once a file's times have been asked for, Linux records its next write with more work.
FileId identify_file(int folder, const char* path, int flags) noexcept {
  struct statx status{};
  if (statx(folder, path, flags, STATX_INO, &status) != 0) return {};
  return {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino};
}

}  // namespace

FileId FileId::of(int file) noexcept { return identify_file(file, "", AT_EMPTY_PATH); }

FileId FileId::at(const std::filesystem::path& path) noexcept { return identify_file(AT_FDCWD, path.c_str(), 0); }

Fd open_allocated(const std::filesystem::path& path, std::size_t least_size) {
  Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw last_error("open", path.native());
  const auto size = std::max(status.st_size, static_cast<off_t>(least_size));
  // Where the file system cannot allocate, libc writes to the file, which others may have mapped by now.
  if (status.st_size == size && status.st_blocks * S_BLKSIZE >= size) return file;
  if (const int error = posix_fallocate(file.get(), 0, size); error != 0)
    throw Error(static_cast<std::errc>(error), "make room for", path.native());
  return file;
}

void sync_folders(std::filesystem::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    const Fd opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (opened) fsync(opened.get());
  }
}

}  // namespace brood::detail
