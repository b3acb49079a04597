#pragma once

#include <map>

#include "cluster/primary.hpp"

namespace brood::app {

/// Gives each Node worker that is started with `--inspect` a port of its own: the one that was asked for plus its
/// slot's number, or the next that is free while the slot has two workers. For any other, an inspector that is
/// opened later has a free port and a secret path, so that the supervisor can ask it for a stack.
class InspectorPorts {
 public:
  /// Changes the command, if it asks for an inspector, and forks it.
  std::shared_ptr<detail::WorkerLink> start(detail::WorkerCommand command, int slot, detail::Primary& primary);

 private:
  std::map<int, std::weak_ptr<detail::WorkerLink>> holders_;
};

}  // namespace brood::app
