#pragma once

// Each running app has a socket named after it in the user's runtime folder.

#include <filesystem>

#include <brood/ipc/channel.hpp>

#include "app/control/control_request.hpp"

namespace brood::app {

/// The asking end of a control socket.
struct AppConnection {
  /// Throws the supervisor's own words if it refuses. It follows an app that is upgraded meanwhile.
  Task<Value> ask(const ControlRequest& request);
  /// The same, but an app that ends without answering is no error.
  Task<std::optional<Value>> ask_unless_ended(const ControlRequest& request);

  std::string name;
  std::filesystem::path socket;
  pid_t pid;
  Channel channel;
};

/// Every app that runs, by name.
Task<std::vector<AppConnection>> connect_to_apps();

}  // namespace brood::app
