#pragma once

#include <list>

#include <brood/io/stream.hpp>

#include "core/fd_watcher.hpp"
#include "io/device.hpp"

namespace brood::detail {

/// A socket, pipe or terminal.
class PolledDevice : public Device {
 public:
  PolledDevice(Fd fd, bool is_socket) noexcept : fd_(std::move(fd)), is_socket_(is_socket) {}

  std::optional<std::size_t> read(std::span<char> buffer) override;
  std::optional<std::size_t> write(std::string_view bytes, int attached) override;
  std::size_t write_both(std::string_view first, std::string_view second) noexcept override;
  Task<> readable() override;
  Task<> writable() override;
  void end_writing() noexcept override;
  Fd close() noexcept override;
  void set_referenced(bool referenced) noexcept override;
  [[nodiscard]] int fd() const noexcept override { return fd_.get(); }
  [[nodiscard]] bool worth_reading() const noexcept override { return full_reads_left_ > 0; }
  void accept_descriptors() noexcept override { accepts_descriptors_ = is_socket_; }
  Fd take_descriptor() override;

 private:
  /// A reader that always finds more goes back to the loop after this many reads, so that it starves nobody.
  static constexpr int reads_per_turn = 16;

  /// Made on first use: a stream that is only handed to a child stays blocking, and costs no system call.
  FdWatcher& watcher();
  long receive_with_descriptors(std::span<char> buffer);
  long write_to_pipe(std::string_view bytes);

  Fd fd_;
  std::optional<FdWatcher> watcher_;
  std::list<Fd> descriptors_;
  int full_reads_left_ = reads_per_turn;
  bool is_socket_;
  bool accepts_descriptors_ = false;
  bool referenced_ = true;
};

/// `Stream(Fd)` for a caller that knows what the descriptor is.
Stream pipe_stream(Fd fd);
Stream socket_stream(Fd fd);

}  // namespace brood::detail
