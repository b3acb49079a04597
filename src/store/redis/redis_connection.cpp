#include "store/redis/redis_connection.hpp"

#include <hiredis/hiredis.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <brood/io/net.hpp>

#include "io/socket.hpp"

namespace brood::detail {
namespace {

Value value_of(const redisReply& reply) {
  switch (reply.type) {
    case REDIS_REPLY_INTEGER: return reply.integer;
    case REDIS_REPLY_STRING:
    case REDIS_REPLY_STATUS: return std::string(reply.str, reply.len);
    case REDIS_REPLY_ERROR: return ErrorValue{.message = std::string(reply.str, reply.len)};
    case REDIS_REPLY_ARRAY: break;
    default: return nullptr;
  }
  Array elements;
  elements.reserve(reply.elements);
  for (const auto* element : std::span(reply.element, reply.elements)) elements.push_back(value_of(*element));
  return elements;
}

/// A subscriber sends nothing, so only these probes show that the other machine has gone.
void probe_when_idle(int socket) {
  set_socket_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 10);
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 3);
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
}

}  // namespace

RedisConnection::RedisConnection(const StoreConfig& config)
    : url_(*config.redis),
      reader_(nullptr, redisReaderFree),
      connection_(*this, "Redis at " + Address{url_.host, url_.port}.to_string(), config.timeout) {}

void RedisConnection::append_count(ByteBuffer& out, char kind, std::size_t count) {
  const fmt::format_int digits(count);
  out.push(kind);
  out.append({digits.data(), digits.size()});
  out.append("\r\n");
}

void RedisConnection::append_word(ByteBuffer& out, std::string_view word) {
  append_count(out, '$', word.size());
  out.append(word);
  out.append("\r\n");
}

Task<Value> RedisConnection::checked(Task<Value> call) {
  auto reply = co_await call;
  if (reply.is<ErrorValue>()) throw Error(std::errc::io_error, "use", "Redis", reply.get<ErrorValue>().message);
  co_return reply;
}

Task<Stream> RedisConnection::open() {
  auto stream = co_await brood::connect({.host = url_.host, .port = url_.port});
  probe_when_idle(stream.fd());
  reader_.reset(redisReaderCreate());
  if (!reader_) throw std::bad_alloc();
  co_await greet(stream);
  co_return stream;
}

Task<> RedisConnection::greet(Stream& stream) {
  ByteBuffer greeting;
  if (!url_.user.empty()) {
    append_command(greeting, "AUTH", url_.user, url_.password);
  } else if (!url_.password.empty()) {
    append_command(greeting, "AUTH", url_.password);
  }
  if (url_.database != 0) append_command(greeting, "SELECT", url_.database);
  append_command(greeting, "PING");
  stream.write(greeting.view());

  for (std::optional<Value> reply; reply != Value("PONG");) {
    reply = take_reply();
    if (reply && reply->is<ErrorValue>()) {
      const auto& words = reply->get<ErrorValue>().message;
      const bool will_pass = words.starts_with("LOADING") || words.starts_with("BUSY") ||
                             words.starts_with("MASTERDOWN") || words.starts_with("ERR max number");
      // A server that does not know AUTH repeats its arguments.
      throw Error(will_pass ? std::errc::device_or_resource_busy : std::errc::permission_denied, "use",
                  connection_.peer(), words.substr(0, words.find(", with args")));
    }
    if (!reply && !co_await read_more(stream)) throw Error(std::errc::connection_reset, "greet", connection_.peer());
  }
}

Task<bool> RedisConnection::read_more(Stream& stream) {
  const auto count = co_await stream.read_into(piece_);
  if (redisReaderFeed(reader_.get(), piece_.data(), count) != REDIS_OK) throw std::bad_alloc();
  co_return count > 0;
}

std::optional<Value> RedisConnection::take_reply() {
  void* reply = nullptr;
  if (redisReaderGetReply(reader_.get(), &reply) != REDIS_OK)
    throw Error(std::errc::protocol_error, "use", connection_.peer(), "it does not speak Redis's protocol");
  if (reply == nullptr) return std::nullopt;
  const std::unique_ptr<void, void (*)(void*)> owner(reply, freeReplyObject);
  return value_of(*static_cast<const redisReply*>(reply));
}

Task<> RedisConnection::read_answers(Stream& stream) {
  for (bool is_open = true; is_open;) {
    is_open = co_await read_more(stream);
    connection_.note_progress();
    while (auto reply = take_reply()) {
      if (on_message && (*reply)[0] == "message" && (*reply)[2].is<std::string>()) {
        on_message((*reply)[1].get<std::string>(), std::move(reply->get<Array>()[2].get<std::string>()));
      } else {
        connection_.settle(static_cast<std::uint32_t>(connection_.oldest_unanswered()), std::move(*reply));
      }
    }
  }
}

}  // namespace brood::detail
