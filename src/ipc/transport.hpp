#pragma once

#include <brood/core/timer.hpp>

#include "core/fd_watcher.hpp"
#include "core/spinner.hpp"
#include "ipc/outbox.hpp"

namespace brood::detail {

/// Whether the error says only that the peer has left.
inline bool is_hang_up(const Error& error) noexcept {
  return error.code() == std::errc::connection_reset || error.code() == std::errc::broken_pipe;
}

/// Carries a channel's frames: over its socket, and between two Brood ends over shared memory. Each direction moves
/// over at a marker in its own stream, so no message is held up or reordered.
class Transport {
 public:
  static constexpr std::string_view share_command = "NODE_BROOD_SHARE";
  static constexpr std::string_view switch_command = "NODE_BROOD_SWITCH";

  Transport(Stream socket, Framing framing);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;

  /// Reads into the room of `frames()`, and gives the count to commit.
  auto read() {
    if (source_ == &socket_) watch_socket_if_busy();
    return source_->read_into(frames_.room());
  }
  [[nodiscard]] FrameReader& frames() noexcept { return frames_; }
  /// The one that came with the last frame, if any did.
  Fd take_descriptor() { return source_->take_descriptor(); }

  [[nodiscard]] Outbox& outbox() noexcept { return outbox_; }
  [[nodiscard]] const Outbox& outbox() const noexcept { return outbox_; }
  /// Goes ahead of all that is held, and does nothing if the peer has left.
  void reply(const Value& value) noexcept;
  Task<> drained();

  /// The socket serves just as well, so a failure of either is no error.
  void propose_shared_memory();
  void accept_shared_memory(Fd invitation);
  /// For the peer's marker. False if there is no shared memory.
  bool switch_to_shared_memory();

  /// Reading ends after what has already come, even if another process still holds the peer's end.
  void shut_down_reading() noexcept;
  [[nodiscard]] bool is_reading_shut_down() const noexcept { return is_reading_shut_down_; }

  void set_referenced(bool referenced) noexcept {
    for (Stream* stream : {&socket_, &shared_memory_}) referenced ? stream->ref() : stream->unref();
  }
  void destroy();

 private:
  /// Each write to a socket whose reader sleeps costs the writer a wake-up, so a busy one is watched like memory.
  struct BusySocket final : MemorySource {
    bool check() noexcept override { return is_readable(stream->fd()); }
    void ask_for_bell() noexcept override {}

    const Stream* stream = nullptr;
    Clock::time_point last_read;
  };

  void watch_socket_if_busy();
  void write_to_shared_memory();

  Stream socket_;
  Stream shared_memory_;
  /// Whichever of the two is being read.
  Stream* source_ = &socket_;
  BusySocket busy_socket_;
  FrameReader frames_;
  Outbox outbox_;
  bool is_reading_shut_down_ = false;
};

}  // namespace brood::detail
