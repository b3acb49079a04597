#pragma once

#include <fmt/format.h>

#include <brood/value/value.hpp>

#include "store/config.hpp"
#include "store/connection.hpp"

struct redisReader;

namespace brood::detail {

/// Commands to one Redis server. Its replies become strings, numbers, arrays and null.
class RedisConnection final : private Protocol {
 public:
  explicit RedisConnection(const StoreConfig& config);

  /// Each word is text or a whole number. Redis's refusal is an `io_error` whose cause is Redis's own words.
  template <class... Words>
  Task<Value> command(const Words&... words) {
    append_command(connection_.requests(), words...);
    return checked(connection_.answer<Value>());
  }

  [[nodiscard]] bool is_open() const noexcept { return connection_.is_open(); }
  [[nodiscard]] Event<>& lost() noexcept { return connection_.lost; }

  /// For a connection that subscribes: gets each message's channel and bytes.
  Function<void(std::string_view, std::string)> on_message;

 private:
  template <class... Words>
  static void append_command(ByteBuffer& out, const Words&... words) {
    append_count(out, '*', sizeof...(words));
    (append_word(out, words), ...);
  }
  static void append_count(ByteBuffer& out, char kind, std::size_t count);
  static void append_word(ByteBuffer& out, std::string_view word);
  static void append_word(ByteBuffer& out, std::int64_t number) { append_word(out, fmt::format_int(number).str()); }

  static Task<Value> checked(Task<Value> call);

  Task<Stream> open() override;
  Task<> read_answers(Stream& stream) override;
  Task<> greet(Stream& stream);
  /// False at the end of the stream.
  Task<bool> read_more(Stream& stream);
  std::optional<Value> take_reply();

  RedisUrl url_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
  /// Small, because hiredis moves all that is left of a piece after every kilobyte.
  std::array<char, 16384> piece_{};
  Connection connection_;
};

}  // namespace brood::detail
