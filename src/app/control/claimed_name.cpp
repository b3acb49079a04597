#include "app/control/claimed_name.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <brood/base/error.hpp>

#include "base/runtime_folder.hpp"

namespace brood::app {

ClaimedName::ClaimedName(const std::string& wanted, bool exact)
    : name_(wanted), folder_(open(detail::runtime_folder().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  flock(folder_.get(), LOCK_SH | LOCK_NB);  // systemd-tmpfiles then leaves the folder alone.
  for (int number = 2;; name_ = fmt::format("{}-{}", wanted, number++)) {
    lock_ = Fd(open(file("lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (lock_ && flock(lock_.get(), LOCK_EX | LOCK_NB) == 0) return;
    if (errno != EWOULDBLOCK) throw last_error("lock", file("lock"));
    if (!exact) continue;
    throw Error(std::errc::address_in_use, "cannot start", wanted,
                fmt::format("an app of that name is running; see `brood reload {0}` and `brood stop {0}`", wanted));
  }
}

std::string ClaimedName::file(std::string_view extension) const {
  return detail::runtime_folder() / fmt::format("{}.{}", name_, extension);
}

}  // namespace brood::app
