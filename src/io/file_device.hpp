#pragma once

#include <exception>
#include <memory>
#include <string>

#include <brood/core/condition.hpp>

#include "io/device.hpp"

namespace brood::detail {

/// A file on disk, which epoll cannot watch: each read and write runs on the thread pool.
class FileDevice final : public Device {
 public:
  /// As in Node, this process's own stdout and stderr are written `at_once`, so that they keep their order.
  enum class Writing : std::uint8_t { on_pool, at_once };

  explicit FileDevice(Fd fd, Writing writing = Writing::on_pool)
      : fd_(std::make_shared<Fd>(std::move(fd))), writing_(writing) {}

  std::optional<std::size_t> read(std::span<char> buffer) override;
  std::optional<std::size_t> write(std::string_view bytes, int attached) override;
  Task<> readable() override;
  Task<> writable() override { return reading_or_writing(); }
  void end_writing() noexcept override { close(); }
  Fd close() noexcept override;
  void set_referenced(bool /*referenced*/) noexcept override {}
  [[nodiscard]] int fd() const noexcept override { return fd_ ? fd_->get() : -1; }

  [[nodiscard]] bool has_read_ahead() const noexcept override { return has_read_ && !(block_ && block_->empty()); }

 private:
  Task<> reading_or_writing();
  Task<> read_block();
  Task<> write_block(std::string block);

  /// Shared with the pool's thread, so that the number is not reused under it.
  std::shared_ptr<Fd> fd_;
  Writing writing_;
  std::optional<std::string> block_;
  std::size_t block_offset_ = 0;
  bool has_read_ = false;
  std::optional<std::size_t> written_;
  std::exception_ptr error_;
  Condition idle_;
  Task<> operation_;
};

}  // namespace brood::detail
