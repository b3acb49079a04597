#pragma once

#include "cluster/supervised_worker.hpp"
#include "supervisor/app.hpp"

namespace brood::supervisor {

struct RunSettings {
  unsigned workers = 1;
  cluster::Policy policy = cluster::Policy::reuseport;
  detail::StopLimits stop_limits{};
  bool preload = true;
};

/// Supervises the app until it is told to stop, saying what happens. False if a worker had to be killed.
Task<bool> run_app(App app, RunSettings settings);

}  // namespace brood::supervisor
