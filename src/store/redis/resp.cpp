#include "store/redis/resp.hpp"

#include <hiredis/hiredis.h>

#include <algorithm>

namespace brood::detail::resp {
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

/// Before version 7, an error inside a script comes after words about the script, and a hyphen.
bool is_error_of(std::string_view words, std::initializer_list<std::string_view> kinds) {
  return std::ranges::any_of(kinds, [&](std::string_view kind) {
    const auto word = std::string(kind) + ' ';
    return words.starts_with(word) ||
           (words.starts_with("ERR Error running script") && words.find(" -" + word) != std::string_view::npos);
  });
}

}  // namespace

void append_word(std::string& out, std::string_view word) {
  out.reserve(out.size() + word.size() + 64);
  out.append(1, '$').append(std::to_string(word.size())).append("\r\n").append(word).append("\r\n");
}

ReplyReader::ReplyReader(Stream& stream, std::string peer)
    : stream_(&stream), peer_(std::move(peer)), reader_(redisReaderCreate(), redisReaderFree) {
  if (!reader_) throw std::bad_alloc();
}

Task<> ReplyReader::fill() {
  const auto count = co_await stream_->read_into(piece_);
  if (count == 0) throw Error(std::errc::connection_reset, "use", peer_, "it has closed the connection");
  if (redisReaderFeed(reader_.get(), piece_.data(), count) != REDIS_OK) throw std::bad_alloc();
}

std::optional<Value> ReplyReader::take() {
  void* reply = nullptr;
  if (redisReaderGetReply(reader_.get(), &reply) != REDIS_OK)
    throw Error(std::errc::protocol_error, "use", peer_, "it does not speak Redis's protocol");
  if (reply == nullptr) return std::nullopt;
  const std::unique_ptr<void, void (*)(void*)> owner(reply, freeReplyObject);
  return value_of(*static_cast<const redisReply*>(reply));
}

Task<Value> ReplyReader::next() {
  auto reply = take();
  for (; !reply; reply = take()) co_await fill();
  co_return std::move(*reply);
}

bool is_not_primary(const Value& reply) {
  return reply.is<ErrorValue>() &&
         is_error_of(reply.get<ErrorValue>().message, {"READONLY", "LOADING", "MASTERDOWN", "BUSY", "UNBLOCKED"});
}

Error error_in(const Value& reply, std::string_view peer) {
  const std::string_view words = reply.get<ErrorValue>().message;
  if (is_error_of(words, {"MOVED", "ASK", "CROSSSLOT", "CLUSTERDOWN"})) return cluster_refusal(peer);
  auto code = std::errc::invalid_argument;
  if (is_not_primary(reply) || is_error_of(words, {"NOREPLICAS", "MISCONF", "TRYAGAIN", "ERR max number"}))
    code = std::errc::device_or_resource_busy;
  if (is_error_of(words, {"OOM"})) code = std::errc::not_enough_memory;
  if (is_error_of(words, {"NOGROUP"})) code = std::errc::no_such_file_or_directory;
  if (is_error_of(words, {"NOAUTH", "WRONGPASS", "NOPERM", "DENIED", "ERR The user executing", "ERR ACL failure"}))
    code = std::errc::permission_denied;
  // A server that does not know AUTH repeats its arguments.
  return {code, "use", peer, words.substr(0, words.find(", with args"))};
}

Error cluster_refusal(std::string_view peer) {
  return {std::errc::not_supported, "use", peer,
          "it is a Redis Cluster, which Brood does not support; use one primary, with replicas or Sentinel"};
}

}  // namespace brood::detail::resp
