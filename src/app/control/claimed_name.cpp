#include "app/control/claimed_name.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <brood/base/error.hpp>
#include <brood/io/file.hpp>

#include "base/app_name.hpp"
#include "base/runtime_folder.hpp"
#include "process/shell_quoting.hpp"

namespace brood::app {

ClaimedName::ClaimedName(std::string wanted, bool exact) : wanted_(std::move(wanted)) { claim(exact); }

ClaimedName::ClaimedName(std::string name, Fd lock) : wanted_(std::move(name)), lock_(std::move(lock)) { claim(true); }

void ClaimedName::renew() {
  if (!lock_.holds(file("lock"))) claim(false);
}

void ClaimedName::claim(bool exact) {
  const auto folder = detail::runtime_folder();
  folder_ = Fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  flock(folder_.get(), LOCK_SH | LOCK_NB);  // systemd-tmpfiles then leaves the folder alone.
  const std::string stem = folder / detail::tidy_name(wanted_);
  std::string suffix = name_.empty() ? "" : name_.substr(wanted_.size());
  for (int number = 2; !lock_.take(stem + suffix + ".lock"); suffix = fmt::format("-{}", number++)) {
    if (!exact) continue;
    throw Error(std::errc::address_in_use, "cannot start", wanted_,
                fmt::format("an app of that name is running; see `brood reload {0}` and `brood stop {0}`",
                            detail::quoted_for_shell(wanted_)));
  }
  name_ = wanted_ + suffix;
  stem_ = stem + suffix;
  try {
    write_file_sync(file("lock"), name_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): on a full disk, the name of its files will do.
  }
}

std::string name_of_app_at(std::filesystem::path socket) {
  try {
    if (auto name = read_file_sync(socket.replace_extension("lock").native()); !name.empty())
      return detail::printable_name(std::move(name));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has been swept.
  }
  return socket.stem();
}

std::string ClaimedName::file(std::string_view extension) const { return fmt::format("{}.{}", stem_, extension); }

}  // namespace brood::app
