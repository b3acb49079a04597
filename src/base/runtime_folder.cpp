#include "base/runtime_folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <vector>

#include <brood/base/env.hpp>
#include <brood/base/error.hpp>

namespace brood::detail {
namespace {

std::optional<std::filesystem::path> folder_in_variable(std::string_view name) {
  const auto value = get_env(name).value_or("");
  if (value.empty()) return std::nullopt;
  return std::filesystem::absolute(value);
}

}  // namespace

std::filesystem::path runtime_folder() {
  // /dev/shm is writable even in a container whose root is not. $XDG_RUNTIME_DIR would vanish at logout.
  std::vector folders{fmt::format("/tmp/brood-{}", geteuid()), fmt::format("/dev/shm/brood-{}", geteuid())};
  if (const auto home = folder_in_variable("BROOD_HOME")) {
    make_private_folder(*home);
    folders = {*home / "run"};
  }
  for (const auto& folder : folders) {
    mkdir(folder.c_str(), S_IRWXU);
    // Another user may have made it first, to have their code loaded.
    struct stat status{};
    if (lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 && access(folder.c_str(), W_OK) == 0) {
      return folder;
    }
  }
  throw Error(std::errc::permission_denied, "use", folders.front(),
              "it cannot be made, or is not private to this user; set BROOD_HOME to a folder of your own");
}

std::filesystem::path state_folder(std::string_view app) {
  if (const auto home = folder_in_variable("BROOD_HOME")) return *home / "apps" / app;
  if (const auto state = folder_in_variable("XDG_STATE_HOME")) return *state / "brood" / app;
  if (const auto home = folder_in_variable("HOME")) return *home / ".local/state/brood" / app;
  throw Error(std::errc::no_such_file_or_directory, "find", "a folder for the app's state", "set HOME or BROOD_HOME");
}

void make_private_folder(const std::filesystem::path& folder) {
  std::filesystem::path made;
  for (const auto& part : folder) {
    made /= part;
    if (access(made.c_str(), F_OK) != 0 && mkdir(made.c_str(), S_IRWXU) != 0 && errno != EEXIST)
      throw last_error("make", made.string());
  }
}

}  // namespace brood::detail
