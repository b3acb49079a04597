#include "app/control/control_socket.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "app/control/claimed_name.hpp"
#include "base/app_name.hpp"
#include "base/runtime_folder.hpp"
#include "core/fd_watcher.hpp"

namespace brood::app {

Task<Value> AppConnection::ask(const ControlRequest& request) {
  channel.send(Value(request));
  auto reply = co_await channel.receive();
  if (!reply) throw Error(std::errc::not_connected, name, "", "it has stopped");
  if (reply->value["error"].is<std::string>())
    throw Error(std::errc::operation_canceled, name, "", reply->value["error"].get<std::string>());
  co_return reply->value["result"];
}

Task<> AppConnection::ended() const {
  const Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!process) co_return;
  detail::FdWatcher watcher(process.get());
  co_await watcher.readable();
}

Task<std::vector<AppConnection>> connect_to_apps() {
  std::set<std::filesystem::path> sockets;
  for (const auto& entry : std::filesystem::directory_iterator(detail::runtime_folder())) {
    if (entry.path().extension() == ".sock") sockets.insert(entry.path());
  }
  std::vector<AppConnection> apps;
  for (const auto& path : sockets) {
    try {
      auto stream = co_await brood::connect({.path = path.native()});
      ucred peer{};
      socklen_t size = sizeof peer;
      getsockopt(stream.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
      apps.push_back({name_of_app_at(path), path.stem(), peer.pid, Channel(std::move(stream))});
    } catch (const Error& error) {
      const bool is_stale =
          error.code() == std::errc::connection_refused || error.code() == std::errc::no_such_file_or_directory;
      if (!is_stale) throw;
    }
  }
  co_return apps;
}

Task<AppConnection> connect_to_app(std::string name) {
  auto apps = co_await connect_to_apps();
  auto found = std::ranges::find(apps, name, &AppConnection::name);
  // A name with nothing to make a file's name from gets "app", and must not find the app that is really called that.
  if (const auto tidy = detail::tidy_name(name); found == apps.end() && tidy != detail::tidy_name(""))
    found = std::ranges::find(apps, tidy, &AppConnection::file_name);
  if (found == apps.end())
    found = std::ranges::find(apps, name, [](const auto& app) { return std::to_string(app.pid); });
  if (name.empty() && apps.size() == 1) found = apps.begin();
  if (found != apps.end()) co_return std::move(*found);
  std::vector<std::string> names;
  std::ranges::transform(apps, std::back_inserter(names), &AppConnection::name);
  const auto running = apps.empty() ? "none is running" : fmt::format("these are running: {}", fmt::join(names, ", "));
  if (name.empty())
    throw Error(std::errc::no_such_process, apps.empty() ? "there is no app" : "name the app", "", running);
  throw Error(std::errc::no_such_process, "there is no app named", name, running);
}

}  // namespace brood::app
