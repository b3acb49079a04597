#pragma once

// Each running app has a socket named after it in the user's runtime folder. There is no other register of apps.

#include <brood/ipc/channel.hpp>

#include "app/control/control_request.hpp"

namespace brood::app {

/// The asking end of a control socket.
struct AppConnection {
  /// Throws the supervisor's own words if it refuses.
  Task<Value> ask(const ControlRequest& request);
  /// Finishes when the supervisor's process has ended.
  [[nodiscard]] Task<> ended() const;

  std::string name;
  /// As its files have it.
  std::string file_name;
  pid_t pid;
  Channel channel;
};

/// Every app that runs, by name.
Task<std::vector<AppConnection>> connect_to_apps();

/// The app of that name, or with that supervisor's pid, or for an empty name the only one.
Task<AppConnection> connect_to_app(std::string name);

}  // namespace brood::app
