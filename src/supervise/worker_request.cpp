#include "supervise/worker_request.hpp"

#include <fmt/core.h>

#include <charconv>

#include "cluster/ports/sticky.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t longest_worker_reply = std::size_t{64} << 20;

Error unreachable(std::string_view cause) { return {std::errc::not_connected, "reach", "it", cause}; }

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

std::vector<std::string> http_streams_of(const WorkerLink& worker) {
  std::vector<std::string> keys;
  for (const auto& share : worker.shares) {
    if (share.key == worker.main_stream) return {share.key};
    if (!share.datagram && !share.tls) keys.push_back(share.key);
  }
  if (keys.empty()) throw unreachable("it listens on no port without TLS");
  return keys;
}

Task<WorkerReply> get_from_worker(std::shared_ptr<WorkerLink> worker, std::string stream, std::string path) {
  auto connection = co_await dial(*worker, stream);
  // To HTTP/1.0 the answer comes unchunked, and ends with the connection.
  connection.write(fmt::format("GET {} HTTP/1.0\r\nHost: localhost\r\nUser-Agent: brood\r\n\r\n", path));
  const auto text = co_await connection.read_all(longest_worker_reply);
  constexpr std::string_view blank_line = "\r\n\r\n";
  constexpr auto status_at = std::string_view("HTTP/1.1 ").size();
  const auto head_size = text.find(blank_line);
  WorkerReply reply;
  if (text.starts_with("HTTP/1.") && head_size != std::string::npos && head_size > status_at)
    std::from_chars(text.data() + status_at, text.data() + head_size, reply.status);
  if (reply.status < 200 || reply.status > 999)
    throw Error(std::errc::bad_message, "read", "its answer", "it is not HTTP");
  reply.content_type = find_header_value(text, "content-type").value_or("");
  reply.body = text.substr(head_size + blank_line.size());
  co_return reply;
}

}  // namespace brood::detail
