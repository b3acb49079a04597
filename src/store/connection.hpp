#pragma once

#include <deque>

#include <brood/core/event.hpp>
#include <brood/core/timer.hpp>

#include "store/outgoing.hpp"

namespace brood::detail {

/// False for an error that only a person can mend, such as a wrong password.
bool may_pass(const Error& error) noexcept;

inline constexpr std::string_view outcome_unknown = "a write may or may not have been made";

/// The part of a connection that knows what is said on it.
class Protocol {
 public:
  /// Connects and shakes hands. It is tried again after any error that `may_pass`.
  virtual Task<Stream> open() = 0;
  /// Settles calls until the stream ends. `interrupted` promises that the peer has acted on no unanswered one.
  /// `resource_unavailable_try_again` keeps those calls, for the protocol to ask again on the next stream.
  virtual Task<> read_answers(Stream& stream) = 0;

 protected:
  ~Protocol() = default;
};

/// Any number of calls on one stream, which is opened whenever a call needs it. It sends no request twice.
/// It keeps the loop alive while a call is unanswered, even a cancelled one.
class Connection {
 public:
  /// What a call's task holds while it waits. Make one right after each request has been appended.
  class Call {
   public:
    explicit Call(Connection& connection);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

    Condition settled;
    /// Null once it has been settled.
    Call** slot;
    std::exception_ptr error;
  };

  template <class Answer>
  struct CallFor : Call {
    using Call::Call;
    Answer answer{};
  };

  /// Calls fail when `peer` has been silent for `timeout`.
  Connection(Protocol& protocol, std::string peer, Duration timeout) noexcept
      : protocol_(&protocol), peer_(std::move(peer)), timeout_(timeout) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Throws if so many bytes of requests are more than may wait.
  void check_backlog(std::size_t size) const;
  /// Where to append a request.
  ByteBuffer& requests();

  template <class Answer>
  Task<Answer> answer() {
    CallFor<Answer> call(*this);
    while (call.slot != nullptr) co_await call.settled;
    if (call.error) std::rethrow_exception(call.error);
    co_return std::move(call.answer);
  }

  /// `id` is the low half of the call's serial number.
  template <class Answer>
  void settle(std::uint32_t id, Answer answer) {
    if (auto* call = take_call(id)) static_cast<CallFor<Answer>*>(call)->answer = std::move(answer);
  }

  void fail(std::uint32_t id, const Error& error) {
    if (auto* call = take_call(id)) call->error = std::make_exception_ptr(error);
  }

  /// Whenever bytes arrive.
  void note_progress() noexcept { silent_ticks_ = 0; }

  [[nodiscard]] std::uint64_t oldest_unanswered() const noexcept { return first_serial_; }
  [[nodiscard]] std::uint64_t next_serial() const noexcept { return first_serial_ + slots_.size(); }
  [[nodiscard]] bool is_open() const noexcept { return static_cast<bool>(stream_); }
  [[nodiscard]] const std::string& peer() const noexcept { return peer_; }

  /// After its calls have failed.
  Event<> lost;

 private:
  struct Slot {
    /// Null if it was cancelled.
    Call* call;
    bool is_answered;
  };

  Call** add_call(Call& call);
  Call* take_call(std::uint32_t id);
  Task<> stay_connected();
  void on_tick();
  void fail_calls(const Error& error) noexcept;
  /// Without an error, it keeps its calls.
  void drop(const std::optional<Error>& error);

  Protocol* protocol_;
  std::string peer_;
  Duration timeout_;
  std::deque<Slot> slots_;
  std::uint64_t first_serial_ = 1;
  Stream stream_;
  Outgoing outgoing_;
  std::string last_failure_;
  /// Ticks are counted, not time, so that a loop which was blocked does not blame its peer.
  std::optional<Timer> watchdog_;
  int silent_ticks_ = 0;
  std::size_t last_queued_ = 0;
  Task<> connecting_;
};

}  // namespace brood::detail
