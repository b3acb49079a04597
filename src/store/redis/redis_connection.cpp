#include "store/redis/redis_connection.hpp"

#include <fmt/core.h>

#include "base/scope_exit.hpp"
#include "base/stable_hash.hpp"

namespace brood::detail {
namespace {

/// For a server that passes for the primary each time, and then refuses a command or hangs up on it.
constexpr int most_tries = 20;

}  // namespace

RedisConnection::RedisConnection(const StoreConfig& config)
    : finder_(config),
      has_sentinels_(config.redis.value().has_sentinels()),
      connection_(*this, config.redis.value().description(), config.timeout) {
  connection_.lost.on([this] { ++losses_; });
}

Task<Value> RedisConnection::send(Access access, std::string_view subject, std::string command) {
  Command call{connection_.next_serial(), access, stable_hash(subject), std::move(command)};
  if (is_primary_) {
    transmit(std::move(call));
  } else {
    forget_failed_calls();
    connection_.check_backlog(unsent_bytes_);
    unsent_bytes_ += unsent_.emplace_back(std::move(call)).bytes.size();
  }
  return connection_.answer<Value>();
}

// A cursor means nothing to another server, so it begins with the count of connections that have been lost.
Task<RedisConnection::KeyPage> RedisConnection::scan(std::string subject, std::string pattern, std::string type,
                                                     std::string cursor) {
  const auto mark = fmt::format("{}:", losses_);
  const auto position = cursor.starts_with(mark) ? cursor.substr(mark.size()) : "0";
  bool was_lost = false;
  const auto watching = lost().subscribe([&] { was_lost = true; });
  const auto asking =
      send(Access::read, subject, resp::command("SCAN", position, "MATCH", pattern, "COUNT", 2000, "TYPE", type));
  auto reply = co_await asking;
  KeyPage page;
  if (was_lost) {
    page.cursor = mark + "0";
  } else {
    page.keys = std::move(reply[1].get<Array>());
    if (reply[0] != "0") page.cursor = mark + reply[0].get<std::string>();
  }
  co_return page;
}

void RedisConnection::transmit(Command command) {
  connection_.requests().append(command.bytes);
  ++command.tries;
  unanswered_.push_back(std::move(command));
}

void RedisConnection::forget_failed_calls() {
  for (; !unsent_.empty() && unsent_.front().serial < connection_.oldest_unanswered(); unsent_.pop_front())
    unsent_bytes_ -= unsent_.front().bytes.size();
}

void RedisConnection::disconnect() noexcept {
  is_primary_ = false;
  if (stream_ != nullptr) stream_->destroy();
}

Task<> RedisConnection::follow_sentinels() {
  co_await finder_.moved();
  disconnect();
}

Task<> RedisConnection::read_answers(Stream& stream) {
  const ScopeExit let_go([this] {
    stream_ = nullptr;
    is_primary_ = false;
    unanswered_.clear();
  });
  stream_ = &stream;
  is_primary_ = true;
  forget_failed_calls();
  unsent_bytes_ = 0;
  for (auto& command : std::exchange(unsent_, {})) transmit(std::move(command));

  Task<> following;
  if (has_sentinels_) following = follow_sentinels();
  resp::ReplyReader replies(stream, connection_.peer());
  Leftovers leftovers;
  try {
    // After a refusal, the replies that are still due say which writes have been made.
    while (is_primary_ || !unanswered_.empty()) {
      co_await replies.fill();
      connection_.note_progress();
      while (auto reply = replies.take()) on_reply(std::move(*reply), leftovers);
      co_await Yield();  // So that large replies are used before more are read.
    }
  } catch (const Error& error) {
    const Error doubt(std::errc::connection_reset, "use", connection_.peer(),
                      fmt::format("{}; {}", error.cause(), outcome_unknown));
    if (!leftovers.cause) leftovers.cause = Error(doubt.code(), "use", connection_.peer(), error.cause());
    for (auto& command : unanswered_) {
      if (command.access == Access::read) {
        leftovers.commands.push_back(std::move(command));
      } else {
        leftovers.last_writes[command.subject] = command.serial;
        connection_.fail(static_cast<std::uint32_t>(command.serial), doubt);
      }
    }
  }
  requeue(leftovers);
  throw Error(std::errc::resource_unavailable_try_again, "use", connection_.peer());
}

void RedisConnection::on_reply(Value reply, Leftovers& leftovers) {
  if (on_message && reply[0] == "message" && reply[2].is<std::string>()) {
    on_message(reply[1].get<std::string>(), std::move(reply.get<Array>()[2].get<std::string>()));
    return;
  }
  if (unanswered_.empty())
    throw Error(std::errc::protocol_error, "use", connection_.peer(), "it answers what nobody asked");
  auto command = std::move(unanswered_.front());
  unanswered_.pop_front();
  const bool is_refused = resp::is_not_primary(reply);
  if (is_refused && !leftovers.cause) {
    leftovers.cause = resp::error_in(reply, connection_.peer());
    is_primary_ = false;
  }
  // A read must see the writes before it, which may be among those refused.
  if (is_refused || (leftovers.cause && command.access == Access::read)) {
    leftovers.commands.push_back(std::move(command));
    return;
  }
  if (leftovers.cause) leftovers.last_writes[command.subject] = command.serial;
  const auto id = static_cast<std::uint32_t>(command.serial);
  reply.is<ErrorValue>() ? connection_.fail(id, resp::error_in(reply, connection_.peer()))
                         : connection_.settle(id, std::move(reply));
}

void RedisConnection::requeue(Leftovers& leftovers) {
  for (auto command = leftovers.commands.rbegin(); command != leftovers.commands.rend(); ++command) {
    if (command->tries == most_tries || leftovers.last_writes[command->subject] > command->serial) {
      connection_.fail(static_cast<std::uint32_t>(command->serial), leftovers.cause.value());
    } else {
      unsent_bytes_ += unsent_.emplace_front(std::move(*command)).bytes.size();
    }
  }
}

}  // namespace brood::detail
