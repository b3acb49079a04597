#include "cluster/runtime_folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <brood/core/env.hpp>
#include <brood/core/error.hpp>

namespace brood::detail {

std::filesystem::path runtime_folder() {
  const auto env = Env::current();
  // /dev/shm is writable even in a container whose root is not.
  for (const auto& base :
       {env.get("XDG_RUNTIME_DIR").value_or(""), env.get("TMPDIR").value_or("/tmp"), std::string("/dev/shm")}) {
    if (!base.starts_with('/')) continue;
    const auto folder = fmt::format("{}/brood-{}", base, geteuid());
    mkdir(folder.c_str(), S_IRWXU);
    // Another user may have made it first, to have their code loaded.
    struct stat status{};
    if (lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 && access(folder.c_str(), W_OK) == 0) {
      return folder;
    }
  }
  throw Error(std::errc::permission_denied, "make", "a private folder",
              "none of $XDG_RUNTIME_DIR, /tmp and /dev/shm can hold one");
}

}  // namespace brood::detail
