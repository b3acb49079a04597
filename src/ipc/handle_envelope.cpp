#include "ipc/handle_envelope.hpp"

#include <algorithm>
#include <array>

#include <brood/base/error.hpp>

#include "io/socket.hpp"

namespace brood::detail {
namespace {

/// In the order of `Handle::Kind`.
constexpr std::array<std::string_view, 5> handle_types{"net.Socket", "net.Server", "dgram.Socket", "net.Native",
                                                       "dgram.Native"};

}  // namespace

std::string_view internal_command(const Value& value) noexcept {
  constexpr std::string_view prefix = "NODE_";
  const Value& command = value["cmd"];
  if (!command.is<std::string>()) return {};
  const std::string_view name = command.get<std::string>();
  return name.size() > prefix.size() && name.starts_with(prefix) ? name : std::string_view();
}

Value wrap_in_envelope(const Value& value, const Handle& handle) {
  Object envelope{
      {"cmd", "NODE_HANDLE"}, {"type", handle_types[static_cast<std::size_t>(handle.kind())]}, {"msg", value}};
  if (!handle) return envelope;
  const int domain = socket_option(handle.fd(), SOL_SOCKET, SO_DOMAIN);
  if (domain < 0)
    throw Error(std::errc::not_a_socket, "send", "a handle", "only a socket can be sent; anything else aborts Node");
  if (handle.kind() == Handle::Kind::udp_socket) envelope["dgramType"] = domain == AF_INET6 ? "udp6" : "udp4";
  return envelope;
}

const Value& inner_envelope(const Value& envelope) noexcept {
  return internal_command(envelope["msg"]) == "NODE_HANDLE" ? inner_envelope(envelope["msg"]) : envelope;
}

Message open_envelope(const Value& envelope, Fd fd, std::shared_ptr<void> counted) {
  const Value& type = envelope["type"];
  const auto* known = std::ranges::find_if(handle_types, [&](std::string_view name) { return type == Value(name); });
  const auto kind =
      known != handle_types.end() ? static_cast<Handle::Kind>(known - handle_types.begin()) : Handle::Kind::native;
  return {envelope["msg"], Handle(kind, std::move(fd), std::move(counted))};
}

}  // namespace brood::detail
