#include "supervise/expected_ports.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "supervise/restart_policy.hpp"

namespace brood::detail {
namespace {

namespace fs = std::filesystem;

/// As in "PORT=3000", "--listen=:3000", "URL=http://host:3000/" and a bare argument.
std::string_view last_field(std::string_view setting) noexcept {
  if (setting.ends_with('/')) setting.remove_suffix(1);
  return setting.substr(setting.find_last_of("=:") + 1);
}

bool names_address(std::string_view setting, const Address& address, std::size_t slot) {
  const auto field = last_field(setting);
  if (!address.path.empty()) return fs::path(field).filename() == fs::path(address.path).filename();
  // Apps often add their slot's number to a port.
  return field == std::to_string(address.port) || field == std::to_string(address.port - slot);
}

bool was_moved(const Address& address, std::size_t slot, const Release& old, const Release& next) {
  if (next.sets_port() && !old.sets_port()) return true;
  return std::ranges::any_of(old.settings, [&](const std::string& setting) {
    return names_address(setting, address, slot) && std::ranges::find(next.settings, setting) == next.settings.end();
  });
}

}  // namespace

void ExpectedPorts::require(std::span<const OpenPort> held, TimePoint started, std::size_t slot, const Release& old,
                            const Release& next) {
  for (const auto& port : held) {
    // One that it opened later was opened for some client, as FTP does.
    const auto start_ended =
        port.is_any ? held.front().since + RestartPolicy::time_to_listen : started + old.rules.ready_timeout;
    if (port.since > start_ended && &port != &held.front()) continue;
    ++count;
    time_to_open = std::max(time_to_open, port.since - started);
    if (!port.is_any && was_moved(port.listening.address, slot, old, next)) continue;
    auto& path = required.emplace_back(port.listening).address.path;
    // A socket inside a release's folder moves with the release.
    const auto& folder = old.folder.native();
    if (!folder.empty() && path.starts_with(folder + "/")) path.replace(0, folder.size(), next.folder);
  }
}

const cluster::Listening* ExpectedPorts::first_missing(std::span<const OpenPort> open) const {
  const auto missing = std::ranges::find_if(required, [&](const cluster::Listening& wanted) {
    return std::ranges::none_of(open, [&](const OpenPort& port) {
      const auto& [address, datagram, tls] = port.listening;
      return datagram == wanted.datagram && address.port == wanted.address.port && address.path == wanted.address.path;
    });
  });
  return missing == required.end() ? nullptr : &*missing;
}

std::string describe_port(const cluster::Listening& port) {
  if (!port.address.path.empty()) return port.address.to_string();
  return fmt::format("{}port {}", port.datagram ? "UDP " : "", port.address.port);
}

}  // namespace brood::detail
