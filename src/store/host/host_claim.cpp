#include "store/host/host_claim.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <thread>

#include <brood/base/error.hpp>
#include <brood/io/file.hpp>

#include "base/app_name.hpp"
#include "base/runtime_folder.hpp"

namespace brood::detail {
namespace {

std::string identity_of(const StoreConfig& config) {
  try {
    if (!config.is_in_memory()) return state_folder(config.state_name);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): that matters only if the store is opened.
  }
  return config.state_name;
}

}  // namespace

HostClaim::HostClaim(const StoreConfig& config, Fd inherited)
    : stem_(runtime_folder() / default_state_name("store", identity_of(config))), lock_(std::move(inherited)) {}

bool HostClaim::take() {
  const bool taken = lock_.take(file("lock"));
  was_taken_ |= taken;
  return taken;
}

void HostClaim::announce(const std::string& socket) const { write_file_sync(file("lock"), socket); }

std::string HostClaim::announced_socket() const {
  auto announced = read_file_sync(file("lock"));
  // The file may have been open to others, who could name a socket of theirs.
  const bool is_beside = std::filesystem::path(announced).parent_path() == std::filesystem::path(stem_).parent_path();
  return is_beside ? announced : file("socket");
}

std::string HostClaim::file(std::string_view extension) const { return stem_ + '.' + std::string(extension); }

Fd lock_state_folder(const StoreConfig& config) {
  const auto path = state_folder(config.state_name);
  make_private_folder(path);
  Fd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) throw last_error("lock", path.native());
  // A host that dies lets go of its claim a moment before this.
  for (int tries = 0; tries < 20; ++tries) {
    if (flock(folder.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return folder;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return {};
}

}  // namespace brood::detail
