#include "supervise/worker_request.hpp"

#include <fmt/core.h>

#include "http/wire/message_parser.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t longest_reply_head = std::size_t{1} << 20;
constexpr std::size_t longest_worker_reply = std::size_t{64} << 20;

Error unreachable(std::string_view cause) { return {std::errc::not_connected, "reach", "it", cause}; }

/// Over TCP, so that the app sees an ordinary client with an address.
Task<Stream> dial(WorkerLink& worker, const std::string& key) {
  if (const auto own = worker.proxied_port)
    co_return co_await brood::connect({.host = own->port().host, .port = own->port().port});
  auto listener = co_await brood::listen({.host = "127.0.0.1", .exclusive = true});
  auto ours = co_await brood::connect({.host = "127.0.0.1", .port = listener.address().port});
  auto theirs = co_await listener.accept();
  while (theirs->remote_address() != ours.local_address()) theirs = co_await listener.accept();
  const bool accepted = co_await worker.hand_over(key, theirs->fd());
  if (!accepted) throw unreachable("it refused the connection");
  co_return ours;
}

Task<WorkerReply> read_reply(Stream& connection) {
  ResponseParser parser(longest_reply_head, longest_worker_reply);
  WorkerReply reply;
  std::string unread;
  while (!parser.is_done()) {
    const auto more = co_await connection.read();
    if (!more) break;
    unread += *more;
    if (!parser.has_head()) unread.erase(0, parser.read_head(unread));
    if (parser.has_head()) unread.erase(0, parser.read_body(unread, &reply.body));
  }
  if (!parser.has_head() || parser.head().status < 200) throw Rejection{400, "it has no final status"};
  reply.status = parser.head().status;
  reply.content_type = parser.head().find("Content-Type").value_or("");
  co_return reply;
}

}  // namespace

std::vector<std::string> http_ports_of(const WorkerLink& worker, std::string_view known) {
  std::vector<std::string> keys;
  for (const auto& share : worker.shares) {
    if (share.key == known) return {share.key};
    if (share.port && !share.port->listening.datagram && !share.port->listening.tls) keys.push_back(share.key);
  }
  if (keys.empty()) throw unreachable("it listens on no port without TLS");
  return keys;
}

Task<WorkerReply> get_from_worker(std::shared_ptr<WorkerLink> worker, std::string port, std::string path) {
  auto connection = co_await dial(*worker, port);
  // To HTTP/1.0 no interim answer is given.
  connection.write(fmt::format("GET {} HTTP/1.0\r\nHost: localhost\r\nUser-Agent: brood\r\n\r\n", path));
  try {
    co_return co_await read_reply(connection);
  } catch (const Rejection& rejection) {
    if (rejection.status == 413) throw Error(std::errc::message_size, "read", "its answer", "it is over 64 MiB");
    throw Error(std::errc::bad_message, "read", "its answer", "it is not HTTP");
  }
}

}  // namespace brood::detail
