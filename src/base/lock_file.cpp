#include "base/lock_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <brood/base/error.hpp>

namespace brood::detail {

bool LockFile::take(const std::string& path) {
  if (holds(path)) return true;
  Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file || flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return false;
    throw last_error("lock", path);
  }
  file_ = std::move(file);
  return true;
}

bool LockFile::holds(const std::string& path) const noexcept {
  struct stat held{};
  struct stat named{};
  return file_ && fstat(file_.get(), &held) == 0 && lstat(path.c_str(), &named) == 0 && held.st_dev == named.st_dev &&
         held.st_ino == named.st_ino;
}

}  // namespace brood::detail
