#include "supervise/worker_request.hpp"

#include <fmt/core.h>

#include <charconv>

#include "cluster/ports/sticky.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t longest_worker_reply = std::size_t{64} << 20;

Error unreachable(std::string_view cause) { return {std::errc::not_connected, "reach", "it", cause}; }

struct ReplyHead {
  int status = 0;
  std::size_t size = 0;
  /// Without a length, the body ends with the connection.
  std::size_t body_size = std::string::npos;
};

/// Nothing until it is whole, or if it is not HTTP.
std::optional<ReplyHead> parse_reply_head(std::string_view text) {
  constexpr std::string_view blank_line = "\r\n\r\n";
  constexpr auto status_at = std::string_view("HTTP/1.1 ").size();
  const auto end = text.find(blank_line);
  if (!text.starts_with("HTTP/1.") || end == std::string::npos || end <= status_at) return std::nullopt;
  ReplyHead head{.size = end + blank_line.size()};
  std::from_chars(text.data() + status_at, text.data() + end, head.status);
  if (head.status < 200 || head.status > 999) return std::nullopt;
  const auto length = find_header_value(text, "content-length").value_or("");
  std::from_chars(length.begin(), length.end(), head.body_size);
  if (head.status == 204 || head.status == 304) head.body_size = 0;
  return head;
}

/// Over TCP, so that the app sees an ordinary client with an address.
Task<Stream> dial(WorkerLink& worker, const std::string& key) {
  auto listener = co_await brood::listen({.host = "127.0.0.1", .exclusive = true});
  auto ours = co_await brood::connect({.host = "127.0.0.1", .port = listener.address().port});
  auto theirs = co_await listener.accept();
  while (theirs->remote_address() != ours.local_address()) theirs = co_await listener.accept();
  const bool accepted = co_await worker.hand_over(key, theirs->fd());
  if (!accepted) throw unreachable("it refused the connection");
  co_return ours;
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
  // To HTTP/1.0 the answer comes unchunked.
  connection.write(fmt::format("GET {} HTTP/1.0\r\nHost: localhost\r\nUser-Agent: brood\r\n\r\n", path));
  std::string text;
  std::optional<ReplyHead> head;
  while (!head || text.size() - head->size < head->body_size) {
    const auto more = co_await connection.read();
    if (!more) break;
    text += *more;
    if (text.size() > longest_worker_reply)
      throw Error(std::errc::message_size, "read", "its answer", "it is over 64 MiB");
    if (!head) head = parse_reply_head(text);
  }
  if (!head) throw Error(std::errc::bad_message, "read", "its answer", "it is not HTTP");
  WorkerReply reply{head->status, std::string(find_header_value(text, "content-type").value_or("")),
                    text.substr(head->size, head->body_size)};
  co_return reply;
}

}  // namespace brood::detail
