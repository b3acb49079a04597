#include "base/runtime_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <vector>

#include <brood/base/env.hpp>
#include <brood/base/error.hpp>
#include <brood/base/fd.hpp>

namespace brood::detail {
namespace {

constexpr mode_t others_write = S_IWGRP | S_IWOTH;

std::optional<std::filesystem::path> folder_in_variable(std::string_view name) {
  const auto value = get_env(name).value_or("");
  if (value.empty()) return std::nullopt;
  return std::filesystem::absolute(value);
}

bool others_can_write(const std::filesystem::path& folder) {
  struct stat status{};
  return lstat(folder.c_str(), &status) == 0 && (status.st_mode & others_write) != 0;
}

bool set_own_folder_mode(const std::filesystem::path& folder, mode_t mode);

/// Files stay: they are an app's data, or the locks of one that may still run.
void remove_what_others_left(const std::filesystem::path& folder) {
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(folder, gone); !gone && entry != end(entry); entry.increment(gone)) {
    struct stat status{};
    if (lstat(entry->path().c_str(), &status) != 0 || S_ISREG(status.st_mode)) continue;
    if (S_ISDIR(status.st_mode)) {
      set_own_folder_mode(entry->path(), S_IRWXU);
    } else if (status.st_uid != geteuid()) {
      unlink(entry->path().c_str());
    }
  }
}

/// False unless it is this user's folder, and not a link to one.
bool set_own_folder_mode(const std::filesystem::path& folder, mode_t mode) {
  struct stat status{};
  const auto is_own = [&] { return S_ISDIR(status.st_mode) && status.st_uid == geteuid(); };
  if (lstat(folder.c_str(), &status) != 0 || !is_own()) return false;
  if ((status.st_mode & ACCESSPERMS) == mode) return true;
  const Fd opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (fstat(opened.get(), &status) != 0 || !is_own() || fchmod(opened.get(), mode) != 0) return false;
  if ((status.st_mode & others_write) != 0) remove_what_others_left(folder);
  return true;
}

/// Another user may have made it first, to have their code loaded.
bool make_own_folder(const std::filesystem::path& folder, mode_t mode) {
  mkdir(folder.c_str(), mode);
  return set_own_folder_mode(folder, mode) && access(folder.c_str(), W_OK) == 0;
}

/// /dev/shm is writable even in a container whose root is not. $XDG_RUNTIME_DIR would vanish at logout.
std::vector<std::filesystem::path> temporary_folders(std::string_view suffix) {
  return {fmt::format("/tmp/brood-{}{}", geteuid(), suffix), fmt::format("/dev/shm/brood-{}{}", geteuid(), suffix)};
}

}  // namespace

std::filesystem::path runtime_folder() {
  auto folders = temporary_folders("");
  if (const auto home = folder_in_variable("BROOD_HOME")) {
    make_private_folder(*home);
    folders = {*home / "run"};
  }
  for (const auto& folder : folders) {
    if (make_own_folder(folder, S_IRWXU)) return folder;
  }
  throw Error(std::errc::permission_denied, "use", folders.front().native(),
              "it cannot be made, or is not private to this user; set BROOD_HOME to a folder of your own");
}

std::filesystem::path public_folder() {
  const auto folders = temporary_folders("-public");
  for (const auto& folder : folders) {
    if (!make_own_folder(folder, S_IRWXU | S_IXGRP | S_IXOTH)) continue;
    if (auto real = canonical(folder); !others_can_change(real)) return real;
  }
  throw Error(std::errc::permission_denied, "use", folders.front().native(),
              "it cannot be made, here or in /dev/shm, or other users could replace it");
}

std::filesystem::path folder_of_apps() {
  if (const auto home = folder_in_variable("BROOD_HOME")) return *home / "apps";
  if (const auto state = folder_in_variable("XDG_STATE_HOME")) return *state / "brood";
  if (const auto home = folder_in_variable("HOME")) return *home / ".local/state/brood";
  throw Error(std::errc::no_such_file_or_directory, "find", "a folder for the app's state", "set HOME or BROOD_HOME");
}

std::filesystem::path state_folder(std::string_view app) {
  const auto apps = folder_of_apps();
  // One that others can only read was opened on purpose, as for a program that ships its log.
  for (const auto& folder : {apps, apps / app}) {
    if (others_can_write(folder)) set_own_folder_mode(folder, S_IRWXU);
  }
  return apps / app;
}

void make_private_folder(const std::filesystem::path& folder) {
  std::filesystem::path made;
  for (const auto& part : folder) {
    made /= part;
    if (access(made.c_str(), F_OK) != 0 && mkdir(made.c_str(), S_IRWXU) != 0 && errno != EEXIST)
      throw last_error("make", made.string());
  }
}

bool others_can_change(const std::filesystem::path& folder) {
  struct stat root{};  // Its owner is not 0 as a user namespace sees it.
  stat("/", &root);
  std::filesystem::path above;
  for (const auto& part : folder) {
    above /= part;
    struct stat status{};
    if (lstat(above.c_str(), &status) != 0) return true;
    if (status.st_uid != geteuid() && status.st_uid != 0 && status.st_uid != root.st_uid) return true;
    const bool guards_entries = (status.st_mode & S_ISVTX) != 0 && above != folder;
    if ((status.st_mode & others_write) != 0 && !guards_entries) return true;
  }
  return false;
}

}  // namespace brood::detail
