#pragma once

#include <deque>

#include <brood/core/timer.hpp>
#include <brood/ipc/channel.hpp>

#include "core/fd_watcher.hpp"
#include "core/spinner.hpp"
#include "ipc/outbox.hpp"
#include "ipc/socket_census.hpp"

namespace brood::detail {

/// An open channel: reads ahead of the program, answers Node's own messages, and holds the rest in an inbox.
class ChannelState : public std::enable_shared_from_this<ChannelState> {
 public:
  /// While it lives, the channel keeps the loop alive and reads on, for an internal message that is due.
  class Expectation {
   public:
    explicit Expectation(std::shared_ptr<ChannelState> channel) noexcept : channel_(std::move(channel)) { count(1); }
    Expectation(const Expectation&) = delete;
    Expectation& operator=(const Expectation&) = delete;
    ~Expectation() { count(-1); }

   private:
    void count(int change) noexcept {
      if (!channel_) return;
      channel_->expectations_ += change;
      channel_->wanted_.notify_all();
      channel_->update_reference();
    }

    std::shared_ptr<ChannelState> channel_;
  };

  ChannelState(Stream stream, Serialization mode);
  static Task<> read_until_closed(std::shared_ptr<ChannelState> self);

  bool send(const Value& value, const Handle& handle);
  static Task<bool> offer(std::shared_ptr<ChannelState> self, const Value& value, const Handle& handle);
  static Task<> drained(std::shared_ptr<ChannelState> self);
  static Task<std::optional<Message>> receive(std::shared_ptr<ChannelState> self);
  static Task<> disconnect(std::shared_ptr<ChannelState> self);

  /// For a peer that has exited: reads what it left and closes, even if its own child still holds the socket.
  static Task<> finish(std::shared_ptr<ChannelState> self);

  /// Invites a peer that is known to be Brood to move to shared memory. Each direction then moves over at a
  /// marker in its own stream, so no message is held up or reordered.
  void propose_shared_memory();

  /// While the timer lives, messages that have been left unread for a second no longer hold up their sender.
  Timer relieve();
  [[nodiscard]] bool connected() const noexcept { return connected_; }
  void set_referenced(bool referenced) noexcept;

  Channel::Events events;

 private:
  struct Unread {
    Message message;
    std::size_t size = 0;
    bool is_internal = false;
  };

  /// Each write to a socket whose reader sleeps costs the writer a wake-up, so a busy one is watched like memory.
  struct BusySocket final : MemorySource {
    bool check() noexcept override { return is_readable(stream->fd()); }
    void ask_for_bell() noexcept override {}

    const Stream* stream = nullptr;
    Clock::time_point last_read;
  };

  [[nodiscard]] bool expects_internal() const noexcept { return expectations_ > 0 || outbox_.awaits_answer(); }
  /// The protocol's own messages may be behind those that nobody reads.
  [[nodiscard]] std::size_t inbox_limit() const noexcept {
    return is_neglected_ || expects_internal() || events.internal_message.has_listeners() ? Stream::queue_limit
                                                                                          : Stream::high_water_mark;
  }
  void require_connected() const;
  Task<bool> read_more();
  bool decode_next(Unread& unread);
  bool decode_for_receiver(Unread& unread);
  [[nodiscard]] bool handle_internal(Message& message);
  void on_shared_memory_proposed();
  void write_to_shared_memory();
  void reply(const Value& value) noexcept;
  void deliver(Unread unread);
  Message take_unread();
  static Task<> emit_unread(std::shared_ptr<ChannelState> self);
  void close();
  void update_reference() noexcept;

  Stream socket_;
  Stream shared_memory_;
  /// Whichever of the two is being read.
  Stream* source_ = &socket_;
  BusySocket busy_socket_;
  FrameReader reader_;
  /// What a receiver met while decoding, for the reading task to deal with.
  std::optional<Unread> left_for_reader_;
  std::optional<Error> failure_;
  Outbox outbox_;
  SocketCensus census_;
  std::deque<Unread> inbox_;
  std::size_t inbox_bytes_ = 0;
  /// The inbox has gained a message, or the channel has closed.
  Condition arrived_;
  /// There may be a reason to read on.
  Condition wanted_;

  int receivers_ = 0;
  int expectations_ = 0;
  bool was_read_lately_ = false;
  bool is_neglected_ = false;
  bool reader_is_yielding_ = false;
  bool connected_ = true;
  bool closed_ = false;
  bool dropped_held_ = false;
  bool peer_exited_ = false;
  bool referenced_ = true;
};

}  // namespace brood::detail
