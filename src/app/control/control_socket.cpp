#include "app/control/control_socket.hpp"

#include <sys/socket.h>

#include <set>

#include "app/control/claimed_name.hpp"
#include "base/runtime_folder.hpp"
#include "ipc/transport.hpp"

namespace brood::app {
namespace {

/// Nothing if the app has ended, or does so meanwhile.
Task<std::optional<AppConnection>> connect_at(std::filesystem::path socket) {
  Stream stream;
  try {
    stream = co_await brood::connect({.path = socket.native()});
  } catch (const Error& error) {
    const bool is_stale =
        error.code() == std::errc::connection_refused || error.code() == std::errc::no_such_file_or_directory;
    if (!is_stale && !detail::is_hang_up(error)) throw;
    co_return std::nullopt;
  }
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(stream.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  co_return AppConnection{name_of_app_at(socket), socket, peer.pid, Channel(std::move(stream))};
}

}  // namespace

Task<Value> AppConnection::ask(const ControlRequest& request) {
  auto answer = co_await ask_unless_ended(request);
  if (!answer) throw Error(std::errc::not_connected, name, "", "it has stopped");
  co_return std::move(*answer);
}

Task<std::optional<Value>> AppConnection::ask_unless_ended(const ControlRequest& request) {
  try {
    channel.send(Value(request));
  } catch (const Error& error) {
    if (!detail::is_hang_up(error)) throw;
  }
  auto reply = co_await channel.receive();
  // After an upgrade the old supervisor says so, unless it has already gone.
  if (!reply || reply->value["moved"] == true) {
    auto successor = co_await connect_at(socket);
    if (!successor || (!reply && successor->pid == pid)) co_return std::nullopt;
    *this = std::move(*successor);
    co_return co_await ask_unless_ended(request);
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
    if (auto app = co_await connect_at(path)) apps.push_back(std::move(*app));
  }
  co_return apps;
}

}  // namespace brood::app
