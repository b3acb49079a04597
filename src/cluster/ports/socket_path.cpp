#include "cluster/ports/socket_path.hpp"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "base/scope_exit.hpp"

namespace brood::detail {

Fd SocketPath::bind() {
  setfsgid(query_.gid.value_or(getegid()));
  setfsuid(query_.uid.value_or(geteuid()));
  const ScopeExit own_rights([] {
    setfsuid(geteuid());
    setfsgid(getegid());
  });
  const auto& path = query_.binding.address.path;
  file_.reset();
  auto socket = open_socket(query_.binding);
  file_.emplace(path);
  if (last_seen_ && lchown(path.c_str(), last_seen_->st_uid, last_seen_->st_gid) == 0)
    fchmodat(AT_FDCWD, path.c_str(), last_seen_->st_mode & ALLPERMS, AT_SYMLINK_NOFOLLOW);
  return socket;
}

void SocketPath::adopt() {
  file_.emplace(query_.binding.address.path);
  file_->set_owned(false);
  is_intact();
}

void SocketPath::set_owned(bool is_owned) {
  if (file_) file_->set_owned(is_owned);
}

bool SocketPath::is_intact() {
  struct stat status{};
  if (!file_ || !file_->exists() || lstat(query_.binding.address.path.c_str(), &status) != 0) return false;
  last_seen_ = status;
  return true;
}

}  // namespace brood::detail
