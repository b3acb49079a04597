#pragma once

#include <optional>
#include <span>
#include <string_view>

#include <brood/base/fd.hpp>
#include <brood/core/task.hpp>

#include "io/socket_address.hpp"

namespace brood::detail {

/// What a `Stream` reads from and writes to. No call blocks: nothing at all means "wait, then try again".
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// Zero is the end of the stream.
  virtual std::optional<std::size_t> read(std::span<char> buffer) = 0;
  /// `attached` is a descriptor that travels with the first byte, or -1. After nothing at all, the next call
  /// must offer the same bytes first.
  virtual std::optional<std::size_t> write(std::string_view bytes, int attached) = 0;
  /// Writes what it can of the two at once, and says how much. A failure counts as nothing, and `write` finds it.
  virtual std::size_t write_both(std::string_view /*first*/, std::string_view /*second*/) noexcept { return 0; }

  /// Each also finishes after `close`.
  virtual Task<> readable() = 0;
  virtual Task<> writable() = 0;

  virtual void end_writing() noexcept = 0;
  /// Wakes those who wait, and gives up the descriptor, which the caller may keep or drop.
  virtual Fd close() noexcept = 0;
  virtual void set_referenced(bool referenced) noexcept = 0;
  [[nodiscard]] virtual int fd() const noexcept = 0;
  [[nodiscard]] virtual Address local_address() const { return SocketAddress::local_of(fd()).to_address(); }
  [[nodiscard]] virtual Address remote_address() const { return SocketAddress::peer_of(fd()).to_address(); }

  /// Whether a read is likely to find something. A guess that saves a system call; it may be wrong either way.
  [[nodiscard]] virtual bool worth_reading() const noexcept { return true; }
  /// Whether bytes have left the descriptor that `read` has yet to give.
  [[nodiscard]] virtual bool has_read_ahead() const noexcept { return false; }
  /// The reader will go on to the end, however long it pauses.
  virtual void expect_steady_reader() noexcept {}
  virtual void accept_descriptors() noexcept {}
  /// The oldest descriptor that came with the bytes read so far.
  virtual Fd take_descriptor() { return {}; }
};

}  // namespace brood::detail
