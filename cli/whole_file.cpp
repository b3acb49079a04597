#include "whole_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include <brood/base/error.hpp>

#include "io/blocking_io.hpp"
#include "io/own_descriptor.hpp"

namespace brood::cli {

WholeFile::WholeFile(const std::string& path, Access access) : path_(path) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && (!S_ISREG(old.st_mode) || detail::names_a_descriptor(path))) {
    file_ = Fd(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY));
  } else {
    const auto target = std::filesystem::weakly_canonical(path);
    path_ = target;
    draft_ = target.parent_path() / fmt::format(".{}.{}.part", target.filename().native(), getpid());
    file_ = Fd(
        open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists || access == Access::owner ? 0600 : 0666));
    if (exists && access == Access::usual) fchmod(file_.get(), old.st_mode & 0777U);
  }
  if (!file_) throw last_error("cannot write", path);
}

void WholeFile::write(std::string_view bytes) const { detail::write_all(file_.get(), bytes, path_); }

void WholeFile::commit() {
  if (draft_.empty()) return;
  if (fdatasync(file_.get()) != 0 || std::rename(draft_.c_str(), path_.c_str()) != 0) throw last_error("write", path_);
  draft_.clear();
}

void WholeFile::discard() noexcept {
  if (!draft_.empty()) unlink(draft_.c_str());
}

}  // namespace brood::cli
