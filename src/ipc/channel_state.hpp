#pragma once

#include <brood/core/timer.hpp>
#include <brood/ipc/channel.hpp>

#include "ipc/channel_protocol.hpp"
#include "ipc/inbox.hpp"

namespace brood::detail {

/// An open channel: when to read ahead of the program, who gets each message, and how it closes.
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

  /// Invites a peer that is known to be Brood to move to shared memory.
  void propose_shared_memory();

  /// While the timer lives, messages that have been left unread for a second no longer hold up their sender.
  Timer relieve();
  [[nodiscard]] bool connected() const noexcept { return connected_; }
  void set_referenced(bool referenced) noexcept;

  Channel::Events events;

 private:
  [[nodiscard]] bool expects_internal() const noexcept {
    return expectations_ > 0 || transport_.outbox().awaits_answer();
  }
  /// The protocol's own messages may be behind those that nobody reads.
  [[nodiscard]] std::size_t inbox_limit() const noexcept {
    return inbox_.is_neglected() || expects_internal() || events.internal_message.has_listeners()
               ? Stream::queue_limit
               : Stream::high_water_mark;
  }
  void require_connected() const;
  Task<bool> read_more();
  bool decode_next(Unread& unread);
  bool decode_for_receiver(Unread& unread);
  void deliver(Unread unread);
  Message take_unread();
  static Task<> emit_unread(std::shared_ptr<ChannelState> self);
  void close();
  void update_reference() noexcept;

  Transport transport_;
  /// What a receiver met while decoding, for the reading task to deal with.
  std::optional<Unread> left_for_reader_;
  std::optional<Error> failure_;
  Inbox inbox_;
  /// After the messages, so that it has gone by the time their connections close.
  ChannelProtocol protocol_{transport_};
  /// The inbox has gained a message, or the channel has closed.
  Condition arrived_;
  /// There may be a reason to read on.
  Condition wanted_;

  int receivers_ = 0;
  int expectations_ = 0;
  bool reader_is_yielding_ = false;
  bool connected_ = true;
  bool closed_ = false;
  bool dropped_held_ = false;
  bool referenced_ = true;
};

}  // namespace brood::detail
