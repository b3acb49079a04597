#pragma once

#include "app/config/app_source.hpp"
#include "store/config.hpp"

namespace brood::app {

/// An app's settings with every default chosen, every file read and every link followed, so that a copy means the
/// same later.
struct AppConfig {
  /// The folder that `release_link` leads to now, if that is no longer `release`.
  [[nodiscard]] std::optional<std::filesystem::path> other_linked_release() const;

  /// With the variables that differ from slot to slot.
  [[nodiscard]] detail::WorkerCommand command_for(int slot) const;

  /// Gives this one app again.
  std::shared_ptr<const AppSource> source;

  // A reload can change these:

  detail::WorkerCommand command;
  /// For `sh`, once before each start or reload.
  std::string build;
  SlotVariables slot_variables;
  detail::Supervision rules;
  unsigned workers = 1;
  bool preload = false;
  /// The script, program or package, with the links that lead to it left as they were given, and then followed.
  std::filesystem::path logical_entry;
  std::filesystem::path entry;
  /// The last link on the way to the code, such as `current`, and where it led. Without one, both are its folder.
  std::filesystem::path release_link;
  std::filesystem::path release;
  /// With their links left as they were given.
  std::filesystem::path logical_cwd;
  std::vector<std::filesystem::path> env_files;
  /// A program from PATH, which has the app's files where it runs and not where it is.
  bool is_installed_program = false;

  // These stay as they were at the start:

  /// The one that was given, or else its package's or file's.
  std::string name;
  bool name_was_given = false;
  cluster::Policy policy = cluster::Policy::reuseport;
  std::optional<detail::Sticky> sticky;
  detail::StoreConfig store{"", "", ""};
  LogConfig logs;
  std::optional<Address> metrics;
  bool watch = false;
  std::optional<WatchList> watch_list;

  /// Lines for the operator: at the start what to know of the app, and at a reload what that cannot apply.
  std::vector<std::string> warnings;
};

/// For one of the apps that the source asks for. Throws one line that says what is missing. It may block.
AppConfig resolve_app(const AppOptions& options, AppSource source);
/// For a source that asks for just one, as an `AppConfig`'s own does.
AppConfig resolve_app(const AppSource& source);

/// For a reload: reads the files and follows the links afresh. What a reload cannot change stays as in `running`,
/// with a warning if it was asked to. It may block, and any thread may call it.
AppConfig resolve_again(const AppConfig& running);

}  // namespace brood::app
