#include "app/control/control_socket.hpp"

#include <sys/socket.h>

#include <set>

#include "app/control/claimed_name.hpp"
#include "base/runtime_folder.hpp"

namespace brood::app {
namespace {

Task<AppConnection> connect_at(std::filesystem::path socket) {
  auto stream = co_await brood::connect({.path = socket.native()});
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(stream.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  co_return AppConnection{name_of_app_at(socket), socket, peer.pid, Channel(std::move(stream))};
}

}  // namespace

Task<Value> AppConnection::ask(const ControlRequest& request) {
  channel.send(Value(request));
  auto reply = co_await channel.receive();
  if (!reply) throw Error(std::errc::not_connected, name, "", "it has stopped");
  if (reply->value["moved"] == true) {
    *this = co_await connect_at(socket);
    co_return co_await ask(request);
  }
  if (reply->value["error"].is<std::string>())
    throw Error(std::errc::operation_canceled, name, "", reply->value["error"].get<std::string>());
  co_return reply->value["result"];
}

Task<std::vector<AppConnection>> connect_to_apps() {
  std::set<std::filesystem::path> sockets;
  for (const auto& entry : std::filesystem::directory_iterator(detail::runtime_folder())) {
    if (entry.path().extension() == ".sock") sockets.insert(entry.path());
  }
  std::vector<AppConnection> apps;
  for (const auto& path : sockets) {
    try {
      apps.push_back(co_await connect_at(path));
    } catch (const Error& error) {
      const bool is_stale =
          error.code() == std::errc::connection_refused || error.code() == std::errc::no_such_file_or_directory;
      if (!is_stale) throw;
    }
  }
  co_return apps;
}

}  // namespace brood::app
