#pragma once

#include <list>

#include <brood/base/error.hpp>
#include <brood/core/condition.hpp>

#include "ipc/framing.hpp"

namespace brood::detail {

/// The sending half of a channel. Node pairs a descriptor with its message by position, and asks again for one
/// that it could not take, so after a handle everything waits until the peer has answered.
class Outbox {
 public:
  /// What became of an offer.
  struct Receipt {
    std::optional<bool> taken;
    Condition known;
  };

  Outbox(Stream& stream, Framing mode) noexcept : stream_(&stream), mode_(mode) {}

  void send(const Value& value);
  /// With a receipt the handle is sent only once, and may be empty: the peer then answers that none came.
  void send_handle(const Value& value, const Handle& handle, std::shared_ptr<Receipt> receipt);
  /// Goes ahead of everything held, as the answer to the peer's handle must.
  void send_at_once(const Value& value, Fd attached = {});

  /// Sends all that follows, and all that is held, over a stream that a Brood peer reads.
  void switch_to(Stream& stream);
  [[nodiscard]] Stream& stream() const noexcept { return *stream_; }

  /// The peer's answer to the handle in flight. Throws if it has refused a `send` too often.
  void on_answer(bool taken);
  /// Drops what is held.
  void abandon() noexcept;

  [[nodiscard]] bool awaits_answer() const noexcept { return !held_.empty(); }
  [[nodiscard]] std::size_t queued() const noexcept { return held_bytes_ + stream_->queued(); }

  Condition all_answered;

 private:
  struct Held {
    std::string frame;
    bool needs_answer = false;
    Fd fd{};
    std::shared_ptr<Receipt> receipt{};
    int attempts = 0;
  };

  void hold(Held held);
  void transmit_held();
  void finish_first(bool taken) noexcept;

  Stream* stream_;
  Framing mode_;
  ByteBuffer frame_;
  /// The first is the handle in flight.
  std::list<Held> held_;
  std::size_t held_bytes_ = 0;
};

}  // namespace brood::detail
