#include "cluster/ports/sticky.hpp"

#include <strings.h>

#include <brood/base/error.hpp>
#include <brood/core/join.hpp>

#include "base/scope_exit.hpp"
#include "base/text.hpp"
#include "core/fd_watcher.hpp"
#include "io/scratch.hpp"
#include "io/socket.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t longest_request_head = std::size_t{16} << 10;
constexpr Duration longest_wait_for_head = std::chrono::seconds(10);

Task<std::string> peek_header(int connection, std::string_view name) {
  FdWatcher watcher(connection);
  const ScopeExit restore([&] { set_socket_option(connection, SOL_SOCKET, SO_RCVLOWAT, 1); });
  for (long seen = 0;;) {
    co_await watcher.readable();
    const auto buffer = scratch().first(longest_request_head);
    const long count = recv(connection, buffer.data(), buffer.size(), MSG_PEEK | MSG_DONTWAIT);
    if (count <= seen) co_return "";  // The client has stopped sending, or the head is too long.
    if (const auto value = find_header_value({buffer.data(), static_cast<std::size_t>(count)}, name))
      co_return std::string(*value);
    // Bytes that were only peeked at would otherwise make it readable again at once.
    seen = count;
    set_socket_option(connection, SOL_SOCKET, SO_RCVLOWAT, static_cast<int>(seen + 1));
  }
}

}  // namespace

std::optional<std::string_view> find_header_value(std::string_view start, std::string_view name) noexcept {
  if (!start.empty() && (start.front() < 'A' || start.front() > 'Z')) return "";
  for (auto end = start.find('\n'); end != std::string_view::npos;) {
    start.remove_prefix(end + 1);
    end = start.find('\n');
    if (end == std::string_view::npos) break;
    auto line = start.substr(0, end);
    if (line.empty() || line == "\r") return "";
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): both are as long as that.
    if (line.find(':') != name.size() || strncasecmp(line.data(), name.data(), name.size()) != 0) continue;
    line.remove_prefix(name.size() + 1);
    return trim(line.substr(0, line.find_first_of(",\r")));
  }
  return std::nullopt;
}

Task<std::optional<std::uint64_t>> identify_client(const Sticky& sticky, int connection) {
  std::string identity;
  try {
    if (!sticky.header.empty())
      identity = (co_await within(peek_header(connection, sticky.header), longest_wait_for_head)).value_or("");
    if (identity.empty()) identity = SocketAddress::peer_of(connection).to_address().host;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has hung up, which any worker can find out.
  }
  if (identity.empty()) co_return std::nullopt;
  co_return std::hash<std::string>()(identity);
}

std::uint64_t affinity(std::uint64_t client, int slot) noexcept {
  const std::array<std::uint64_t, 2> pair{client, static_cast<std::uint64_t>(slot)};
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(pair.data()), sizeof pair});
}

}  // namespace brood::detail
