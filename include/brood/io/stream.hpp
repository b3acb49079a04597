#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <brood/base/fd.hpp>
#include <brood/core/task.hpp>
#include <brood/io/address.hpp>

namespace brood {
namespace detail {
class Device;
}

/// Bytes to and from a socket, pipe, terminal or file.
///
/// Reading is pulled, so a slow reader slows the writer; cancelling a read loses nothing. Writing queues what
/// the kernel will not take yet. A stream that is destroyed delivers its queue in the background, then closes.
class Stream {
 public:
  /// Past this many queued bytes, `write` returns false.
  static constexpr std::size_t high_water_mark = std::size_t{128} << 10;
  /// With this many already queued, `write` throws.
  static constexpr std::size_t queue_limit = std::size_t{512} << 20;

  Stream() = default;
  explicit Stream(Fd fd);
  explicit Stream(std::shared_ptr<detail::Device> device);
  Stream(Stream&&) noexcept = default;
  Stream& operator=(Stream&& other) noexcept;
  ~Stream();

  /// The next piece, or nothing at the end of the stream.
  Task<std::optional<std::string>> read();
  /// Fills part of `buffer` and says how much: 0 at the end of the stream.
  Task<std::size_t> read_into(std::span<char> buffer);
  /// Everything up to the end; more than `limit` bytes is an error. Cancelling it drops what it has read.
  Task<std::string> read_all(std::size_t limit = std::size_t{1} << 30);

  /// For a reader that wants no buffer while it waits: `co_await readable()`, then `try_read`, which gives
  /// nothing at all if there is nothing after all.
  Task<> readable();
  std::optional<std::size_t> try_read(std::span<char> buffer);

  /// Sends or queues the bytes. False asks the caller to wait for `drained`. Throws `broken_pipe` or the
  /// system's error if the stream is closed, and `no_buffer_space` if its queue is at the limit.
  bool write(std::string_view bytes);
  /// The same for two pieces, which reach a socket in one system call without being copied.
  bool write_both(std::string_view first, std::string_view second);
  /// Finishes when the kernel has everything, or throws why it never will.
  Task<> drained();
  /// Ends the writing side once the queue is delivered. A socket can still be read.
  void end();
  /// Closes at once and drops the queue. Pending reads see the end of the stream.
  void destroy() noexcept;

  /// On a Unix socket, sends a descriptor with the first of the bytes, which must not be empty.
  bool write(std::string_view bytes, Fd attached);
  /// Keeps the descriptors that the peer sends, for `take_descriptor`. Otherwise they are dropped.
  void accept_descriptors();
  /// The oldest descriptor that came with the bytes read so far, if any did.
  Fd take_descriptor();

  /// A read that waits on an unreferenced stream does not keep the loop alive. Queued writes always do.
  void unref() noexcept;
  void ref() noexcept;

  [[nodiscard]] std::size_t queued() const noexcept;
  [[nodiscard]] bool is_writable() const noexcept;
  /// Whether it holds input that its descriptor no longer has, as a file does once it has been read from.
  [[nodiscard]] bool has_read_ahead() const noexcept;
  [[nodiscard]] Address local_address() const;
  [[nodiscard]] Address remote_address() const;
  [[nodiscard]] int fd() const noexcept;
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// Takes the descriptor out, as for another thread's loop. Nothing may be queued or read ahead.
  [[nodiscard]] Fd release() &&;
  /// Keeps `token` until the stream closes.
  void hold_while_open(std::shared_ptr<void> token);

 private:
  friend Task<> pipe(Stream& from, Stream& to);
  class State;
  [[nodiscard]] const std::shared_ptr<State>& state() const;

  std::shared_ptr<State> state_;
};

/// Copies `from` to `to` with back-pressure, then ends `to`. Both must outlive the task.
Task<> pipe(Stream& from, Stream& to);

/// Two connected ends. Those of a pipe carry bytes from `second` to `first`.
struct StreamPair {
  Stream first;
  Stream second;
};
[[nodiscard]] StreamPair make_pipe();
[[nodiscard]] StreamPair make_socket_pair();

}  // namespace brood
