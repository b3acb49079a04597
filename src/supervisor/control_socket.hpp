#pragma once

// Each running app has a socket named after it in the user's runtime folder. There is no other register of apps.

#include <brood/process/channel.hpp>

namespace brood::supervisor {

/// A name that no other running app of this user has. A lock holds it, so it is free again however its holder ends.
class ClaimedName {
 public:
  /// Unless the name is `exact`, a taken one gets a number.
  ClaimedName(const std::string& wanted, bool exact);

  [[nodiscard]] const std::string& get() const noexcept { return name_; }
  /// The path of one of the app's own files in the runtime folder.
  [[nodiscard]] std::string file(std::string_view extension) const;

 private:
  std::string name_;
  Fd folder_;
  Fd lock_;
};

/// The asking end of a control socket.
struct AppConnection {
  /// The next answer. Throws the supervisor's own words if it refuses.
  Task<Value> answer();
  Task<Value> ask(const Value& request);
  /// Finishes when the supervisor's process has ended.
  [[nodiscard]] Task<> ended() const;

  std::string name;
  pid_t pid;
  Channel channel;
};

/// Every app that runs, by name.
Task<std::vector<AppConnection>> connect_to_apps();

/// The app of that name, or with that supervisor's pid, or for an empty name the only one.
Task<AppConnection> connect_to_app(std::string name);

}  // namespace brood::supervisor
