#include "cluster/ports/sticky_peek.hpp"

#include <brood/base/error.hpp>
#include <brood/core/join.hpp>

#include "base/scope_exit.hpp"
#include "core/fd_watcher.hpp"
#include "http/wire/message_parser.hpp"
#include "io/scratch.hpp"
#include "io/socket.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t longest_request_head = std::size_t{16} << 10;
constexpr Duration longest_wait_for_head = std::chrono::seconds(10);

/// Until the parser has that header or the whole head, or there can be no more of it.
Task<> peek_for_header(int connection, std::string_view name, MessageParser<true>& parser) {
  FdWatcher watcher(connection);
  const ScopeExit restore([&] { set_socket_option(connection, SOL_SOCKET, SO_RCVLOWAT, 1); });
  for (long seen = 0;;) {
    co_await watcher.readable();
    const auto buffer = scratch().first(longest_request_head);
    const long count = recv(connection, buffer.data(), buffer.size(), MSG_PEEK | MSG_DONTWAIT);
    if (count <= seen) co_return;  // The client has stopped sending.
    try {
      parser.next_message();
      parser.read_head({buffer.data(), static_cast<std::size_t>(count)});
    } catch (const Rejection&) {
      co_return;
    }
    if (parser.has_head() || parser.head().find(name)) co_return;
    // Bytes that were only peeked at would otherwise make it readable again at once.
    seen = count;
    set_socket_option(connection, SOL_SOCKET, SO_RCVLOWAT, static_cast<int>(seen + 1));
  }
}

}  // namespace

Task<std::optional<std::uint64_t>> identify_client(const Sticky& sticky, int connection) {
  const Sticky without_cookie{.header = sticky.header};
  MessageParser<true> parser(longest_request_head);
  try {
    if (!sticky.header.empty())
      co_await within(peek_for_header(connection, sticky.header, parser), longest_wait_for_head);
    co_return without_cookie.identify(parser.head(), SocketAddress::peer_of(connection).to_address().host);
  } catch (const Error&) {
    co_return std::nullopt;  // It has hung up, which any worker can find out.
  }
}

}  // namespace brood::detail
