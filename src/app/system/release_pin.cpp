#include "app/system/release_pin.hpp"

namespace brood::app {
namespace {

/// `copy(in_pin, in_release)` for each field that they share.
void for_each_pinned(auto& pin, auto& release, auto copy) {
  copy(pin.program, release.command.program);
  copy(pin.args, release.command.args);
  copy(pin.cwd, release.command.cwd);
  copy(pin.env, release.command.env);
  copy(pin.uid, release.command.uid);
  copy(pin.gid, release.command.gid);
  copy(pin.speaks_cluster, release.command.speaks_cluster);
  copy(pin.has_channel, release.command.has_channel);
  copy(pin.fork_mode, release.command.fork_mode);
  copy(pin.preload, release.preload);
  copy(pin.workers, release.workers);
  copy(pin.logical_entry, release.logical_entry);
  copy(pin.entry, release.entry);
  copy(pin.release_link, release.release_link);
  copy(pin.release, release.release);
}

}  // namespace

ReleasePin ReleasePin::of(const Deployment& release) {
  ReleasePin pin;
  pin.launch = release.launch();
  for_each_pinned(pin, release, [](auto& in_pin, const auto& in_release) { in_pin = in_release; });
  return pin;
}

Deployment ReleasePin::applied_to(Deployment fresh, OptionParser parse_options) const {
  fresh.source = std::make_shared<const AppSource>(launch.to_source(parse_options));
  fresh.variables = launch.variables;
  for_each_pinned(*this, fresh, [](const auto& in_pin, auto& in_release) { in_release = in_pin; });
  return fresh;
}

}  // namespace brood::app
