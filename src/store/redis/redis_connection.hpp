#pragma once

#include <unordered_map>

#include "store/connection.hpp"
#include "store/redis/primary.hpp"
#include "store/redis/resp.hpp"

namespace brood::detail {

/// Commands to whichever Redis is the primary. After a failover it sends again, in their order, the commands that the
/// old one has refused and the reads that it has left unanswered. It never repeats a write that may have been made.
class RedisConnection final : private Protocol {
 public:
  explicit RedisConnection(const StoreConfig& config);

  /// Commands that give the same `subject` take effect in order.
  enum class Access : std::uint8_t { read, write };
  Task<Value> send(Access access, std::string_view subject, std::string command);

  /// A write, in the order of all others that are sent this way.
  template <class... Words>
  Task<Value> command(const Words&... words) {
    return send(Access::write, "", resp::command(words...));
  }

  struct KeyPage {
    Array keys{};
    /// For the next page, if there is one.
    std::optional<std::string> cursor{};
  };
  /// A page of the keys of one type that match. An empty cursor gives the first. After a failover it starts again.
  Task<KeyPage> scan(std::string subject, std::string pattern, std::string type, std::string cursor);

  /// Leaves this server at once.
  void disconnect() noexcept;

  [[nodiscard]] bool is_open() const noexcept { return connection_.is_open(); }
  [[nodiscard]] Event<>& lost() noexcept { return connection_.lost; }

  /// For a connection that subscribes: gets each message's channel and bytes.
  Function<void(std::string_view, std::string)> on_message;

 private:
  struct Command {
    std::uint64_t serial;
    Access access;
    std::size_t subject;
    std::string bytes;
    int tries = 0;
  };

  /// What one stream has left to be sent again.
  struct Leftovers {
    std::vector<Command> commands;
    /// By subject, the last write that may have been made after one of those, which can then not go before it.
    std::unordered_map<std::size_t, std::uint64_t> last_writes;
    std::optional<Error> cause;
  };

  Task<Stream> open() override { return finder_.connect(); }
  Task<> read_answers(Stream& stream) override;
  Task<> follow_sentinels();
  void transmit(Command command);
  void on_reply(Value reply, Leftovers& leftovers);
  void requeue(Leftovers& leftovers);
  void forget_failed_calls();

  PrimaryFinder finder_;
  bool has_sentinels_;
  Stream* stream_ = nullptr;
  /// Whether new commands may go to it.
  bool is_primary_ = false;
  std::uint64_t losses_ = 0;
  std::deque<Command> unsent_;
  std::size_t unsent_bytes_ = 0;
  std::deque<Command> unanswered_;
  Connection connection_;
};

}  // namespace brood::detail
