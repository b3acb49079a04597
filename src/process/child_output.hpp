#pragma once

#include <list>
#include <string>

#include <brood/core/condition.hpp>

#include "io/polled_device.hpp"

namespace brood::detail {

/// This end of a pipe that a child writes to. It can set output aside while nobody reads, so that waiting for
/// the child never deadlocks, and it tells when the output has ended.
class ChildOutput final : public Device {
 public:
  ChildOutput(Fd fd, bool is_socket) noexcept : pipe_(std::move(fd), is_socket) {}

  /// While this runs, output that no reader asks for is set aside.
  Task<> relieve();
  /// Finishes when all of the output has left the pipe, or this end is closed.
  Task<> ended();
  [[nodiscard]] bool has_ended() const noexcept { return at_end_; }
  /// Treats an empty pipe as an ended one.
  void end_when_empty() noexcept;

  std::optional<std::size_t> read(std::span<char> buffer) override;
  Task<> readable() override;
  [[nodiscard]] bool worth_reading() const noexcept override { return !set_aside_.empty() || pipe_.worth_reading(); }
  [[nodiscard]] bool has_read_ahead() const noexcept override { return !set_aside_.empty() || dropped_ > 0; }
  Fd close() noexcept override;
  void expect_steady_reader() noexcept override { has_steady_reader_ = true; }

  std::optional<std::size_t> write(std::string_view bytes, int attached) override {
    return pipe_.write(bytes, attached);
  }
  Task<> writable() override { return pipe_.writable(); }
  void end_writing() noexcept override { pipe_.end_writing(); }
  void set_referenced(bool referenced) noexcept override { pipe_.set_referenced(referenced); }
  [[nodiscard]] int fd() const noexcept override { return pipe_.fd(); }
  void accept_descriptors() noexcept override { pipe_.accept_descriptors(); }
  Fd take_descriptor() override { return pipe_.take_descriptor(); }

 private:
  std::optional<std::size_t> read_pipe(std::span<char> buffer);
  void set_aside(std::string_view bytes);
  void mark_ended() noexcept;

  PolledDevice pipe_;
  std::list<std::string> set_aside_;
  std::size_t set_aside_bytes_ = 0;
  std::size_t first_offset_ = 0;
  std::size_t dropped_ = 0;
  std::size_t reads_ = 0;
  int waiting_readers_ = 0;
  Condition reached_end_;
  bool at_end_ = false;
  bool has_steady_reader_ = false;
};

}  // namespace brood::detail
