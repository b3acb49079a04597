#pragma once

#include "app/machine/known_apps.hpp"

// What the commands do to one app. Each says what it did, or throws why not. An app that is started prints its own
// lines, as under `brood cluster --detach`.

namespace brood::app {

/// `reload`, `restart` or `rollback`. A restart starts an app that is not running.
Task<std::string> deploy_app(KnownApp& app, ControlRequest request, bool updates_variables);
Task<std::string> start_app(KnownApp& app);
/// For good.
Task<std::string> stop_app(KnownApp& app);
/// Stops it and forgets it.
Task<std::string> delete_app(KnownApp& app, bool with_store);
/// To this program.
Task<std::string> upgrade_app(KnownApp& app);

/// Whether it was detached, and nobody has stopped it since, nor given it to systemd.
bool is_wanted(const KnownApp& app);
/// For one that is wanted and does not run.
Task<std::string> resurrect_app(KnownApp& app);
/// For one that is wanted and runs. It stays wanted.
Task<std::string> shut_down_app(KnownApp& app);

/// Runs this program in another process, where it detaches the app. Throws if that fails.
Task<> detach_app(std::string name, std::vector<std::string> words, const AppLaunch& launch);

}  // namespace brood::app
