#include "supervisor/app_runner.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <set>

#include "cluster/preload.hpp"
#include "cluster/supervisor.hpp"

namespace brood::supervisor {
namespace {

using detail::say;

std::string url_of(const detail::Listening& listening) {
  auto address = listening.address;
  if (!address.path.empty()) return "unix:" + address.to_string();
  if (address.host.empty() && address.port == 0) return "an inherited socket";
  if (address.host.empty() || address.host == "::" || address.host == "0.0.0.0") address.host = "localhost";
  if (listening.datagram) return "udp://" + address.to_string();
  return (listening.tls ? "https://" : "http://") + address.to_string();
}

/// Tells the operator what the workers do, each thing once.
class Announcer {
 public:
  Announcer(std::string name, unsigned workers) : name_(std::move(name)), workers_(workers) {}

  void watch(detail::WorkerLink& worker) {
    worker.events.listening.on(
        [this, slot = worker.slot](const detail::Listening& listening) { on_listening(slot, url_of(listening)); });
    worker.process.events().message.on([this](const Message& message) { on_message(message.value); });
    worker.process.events().error.on([slot = worker.slot](const Error& error) {
      say(stderr, fmt::format("worker {}: could not {}", slot, error.what()));
    });
  }

 private:
  struct Audience {
    std::set<int> slots;
    Timer announcement;
    bool announced = false;
  };

  /// When every slot listens, or a moment after the first, since some addresses belong to one worker only.
  void on_listening(int slot, const std::string& url) {
    auto& audience = addresses_[url];
    if (audience.announced || !audience.slots.insert(slot).second) return;
    if (audience.slots.size() == workers_) {
      announce(url);
    } else {
      audience.announcement = set_timeout([this, url] { announce(url); }, std::chrono::seconds(5));
    }
  }

  void announce(const std::string& url) {
    auto& audience = addresses_[url];
    const auto count = audience.slots.size();
    say(stdout, fmt::format("{} is listening on {} with {} worker{}", name_, url, count, count == 1 ? "" : "s"));
    audience.announced = true;
    audience.announcement.cancel();
  }

  void on_message(const Value& message) {
    if (message == "ready" || std::exchange(warned_of_messages_, true)) return;
    say(stderr, fmt::format("{} sends messages to its primary, and nobody hears them: brood is the primary, and runs "
                            "only the app's worker branch",
                            name_));
  }

  std::string name_;
  unsigned workers_;
  std::map<std::string, Audience> addresses_;
  bool warned_of_messages_ = false;
};

}  // namespace

Task<bool> run_app(App app, RunSettings settings) {
  for (const auto& caveat : app.caveats) say(stderr, caveat);
  Announcer announcer(app.name, settings.workers);
  detail::Primary primary(settings.policy);
  detail::Supervisor supervisor(primary, settings.workers, settings.stop_limits, [&](int slot) {
    auto command = app.command;
    if (app.runs_on_node && settings.preload) detail::add_preload(command.env);
    auto worker = primary.fork(command, slot);
    announcer.watch(*worker);
    return worker;
  });
  supervisor.events.notice.on([](const std::string& line) { say(stderr, line); });
  co_return co_await supervisor.run();
}

}  // namespace brood::supervisor
