#include "app/config/worker_user.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <limits>

namespace brood::app {
namespace {

/// For one entry of the user or group database; a group lists its members.
constexpr std::size_t account_buffer_size = std::size_t{1} << 20;

std::optional<id_t> as_account_id(std::string_view text) {
  id_t id = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), id);
  // To the kernel the largest means "no change".
  if (error != std::errc() || end != text.end() || id == std::numeric_limits<id_t>::max()) return std::nullopt;
  return id;
}

gid_t find_group(const std::string& name) {
  if (const auto id = as_account_id(name)) return *id;
  std::vector<char> buffer(account_buffer_size);
  group entry{};
  group* found = nullptr;
  getgrnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr) throw Error(std::errc::invalid_argument, "cannot run in the group", name, "there is none");
  return entry.gr_gid;
}

/// A number that has no account, as is usual in a container, has no group either.
WorkerUser find_account(const std::string& name) {
  const auto id = as_account_id(name);
  std::vector<char> buffer(account_buffer_size);
  passwd entry{};
  passwd* found = nullptr;
  if (id) getpwuid_r(*id, &entry, buffer.data(), buffer.size(), &found);
  if (!id) getpwnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found);
  if (found == nullptr && !id) throw Error(std::errc::invalid_argument, "cannot run as", name, "there is no such user");
  WorkerUser user{.uid = id, .gid = {}, .env = {}};
  if (found != nullptr) user = {.uid = entry.pw_uid, .gid = entry.pw_gid, .env = {}};
  const std::string login = found == nullptr ? name : entry.pw_name;
  user.env.set("HOME", found == nullptr ? "/" : entry.pw_dir).set("USER", login).set("LOGNAME", login);
  return user;
}

bool has_capability(unsigned capability) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 && (sets[0].effective & (1U << capability)) != 0;
}

}  // namespace

WorkerUser find_worker_user(const std::string& user, const std::string& group) {
  auto worker = user.empty() ? WorkerUser() : find_account(user);
  if (worker.uid == geteuid()) worker = {};
  if (!group.empty()) worker.gid = find_group(group);
  if (!worker.uid && worker.gid == getegid()) worker.gid.reset();
  if (worker.uid && !worker.gid)
    throw Error(std::errc::invalid_argument, "cannot run as", user, "that user has no account, so give a \"gid\" too");
  if (worker.uid && !(has_capability(CAP_SETUID) && has_capability(CAP_SETGID) && has_capability(CAP_KILL))) {
    throw Error(
        std::errc::operation_not_permitted, "cannot run as", user,
        "Brood may not change user; start it as that user, or as root with CAP_SETUID, CAP_SETGID and CAP_KILL");
  }
  if (worker.gid && !has_capability(CAP_SETGID)) {
    throw Error(std::errc::operation_not_permitted, "cannot run in the group", group,
                "Brood may not change group; start it in that group, or as root");
  }
  return worker;
}

}  // namespace brood::app
