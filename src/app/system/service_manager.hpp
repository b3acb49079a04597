#pragma once

#include <string>
#include <vector>

#include <brood/value/convert.hpp>

namespace brood::app {

/// What a service manager passed to this process.
struct ServiceManager {
  /// Takes its variables out of the environment, since they are not for the workers. Call it before any fork.
  static ServiceManager claim();

  /// Sends "READY=1" or the like, if there is a manager that listens.
  void notify(std::string_view state) const;

  std::string notify_socket;
  std::vector<int> sockets;
  BROOD_FIELDS(notify_socket, sockets)
};

}  // namespace brood::app
