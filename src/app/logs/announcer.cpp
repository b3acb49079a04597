#include "app/logs/announcer.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace brood::app {

std::string url_of(const detail::Listening& listening) {
  auto address = listening.address;
  if (!address.path.empty()) return "unix:" + address.to_string();
  if (address.host.empty() && address.port == 0) return "an inherited socket";
  if (address.host.empty() || address.host == "::" || address.host == "0.0.0.0") address.host = "localhost";
  if (listening.datagram) return "udp://" + address.to_string();
  return (listening.tls ? "https://" : "http://") + address.to_string();
}

void Announcer::watch(detail::WorkerLink& worker) {
  worker.process.events().error.on([this, slot = worker.slot](const Error& error) {
    log_->warn(fmt::format("worker {}: could not {}", slot, error.what()));
  });
  if (!worker.is_managed()) return;
  worker.events.listening.on(
      [this, slot = worker.slot](const detail::Listening& listening) { on_listening(slot, url_of(listening)); });
  worker.process.events().message.on([this](const Message& message) { on_message(message.value); });
}

void Announcer::on_came_up() {
  if (addresses_.empty())
    log_->inform(fmt::format("{} is running with {}", name_, detail::count_of(workers_, "worker")));
  for (const auto& [url, audience] : addresses_) announce(url);
}

// When every slot listens, or a moment after the first, since some addresses belong to one worker only.
void Announcer::on_listening(int slot, const std::string& url) {
  auto& audience = addresses_[url];
  if (audience.announced || !audience.slots.insert(slot).second) return;
  if (audience.slots.size() == workers_) {
    announce(url);
  } else {
    audience.announcement = set_timeout([this, url] { announce(url); }, std::chrono::seconds(5));
  }
}

void Announcer::announce(const std::string& url) {
  auto& audience = addresses_.at(url);
  if (std::exchange(audience.announced, true)) return;
  log_->inform(
      fmt::format("{} is listening on {} with {}", name_, url, detail::count_of(audience.slots.size(), "worker")));
  audience.announcement.cancel();
}

void Announcer::on_message(const Value& message) {
  if (message == "ready" || std::exchange(warned_of_messages_, true)) return;
  log_->warn(
      fmt::format("{} sends messages to its primary, and nobody hears them: brood is the primary, and runs "
                  "only the app's worker branch",
                  name_));
}

}  // namespace brood::app
