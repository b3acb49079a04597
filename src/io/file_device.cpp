#include "io/file_device.hpp"

#include <unistd.h>

#include <brood/base/error.hpp>

#include "core/blocking_call.hpp"

namespace brood::detail {
namespace {

/// Large enough that the trip to the pool and back is a small part of the cost.
constexpr std::size_t file_block_size = std::size_t{1} << 20;

std::size_t write_to_file(int fd, std::string_view bytes) {
  const auto count = ::write(fd, bytes.data(), bytes.size());
  if (count < 0) throw last_error("write to", "a file");
  return static_cast<std::size_t>(count);
}

}  // namespace

std::optional<std::size_t> FileDevice::read(std::span<char> buffer) {
  if (error_) std::rethrow_exception(error_);
  if (!fd_) return 0;
  if (!block_) return std::nullopt;
  const auto count = block_->copy(buffer.data(), buffer.size(), block_offset_);
  block_offset_ += count;
  if (count > 0 && block_offset_ == block_->size()) {
    block_.reset();
    operation_ = read_block();  // Ahead of the reader, who now has work to do.
  }
  return count;
}

std::optional<std::size_t> FileDevice::write(std::string_view bytes, int attached) {
  if (error_) std::rethrow_exception(error_);
  if (attached >= 0) throw Error(std::errc::not_a_socket, "send a descriptor over", "a file");
  if (writing_ == Writing::at_once) return write_to_file(fd(), bytes);
  if (written_) return std::exchange(written_, std::nullopt);
  if (!operation_.pending()) operation_ = write_block(std::string(bytes.substr(0, file_block_size)));
  return std::nullopt;
}

Task<> FileDevice::readable() {
  if (fd_ && !block_ && !error_ && !operation_.pending()) operation_ = read_block();
  return reading_or_writing();
}

Task<> FileDevice::reading_or_writing() {
  if (operation_.pending()) co_await idle_;
}

Task<> FileDevice::read_block() {
  has_read_ = true;
  auto call = call_blocking([fd = fd_] {
    std::string block(file_block_size, '\0');
    const auto count = ::read(fd->get(), block.data(), block.size());
    if (count < 0) throw last_error("read from", "a file");
    block.resize(static_cast<std::size_t>(count));
    return block;
  });
  try {
    block_ = co_await call;
    block_offset_ = 0;
  } catch (...) {
    error_ = std::current_exception();
  }
  idle_.notify_all();
}

Task<> FileDevice::write_block(std::string block) {
  auto call = call_blocking([fd = fd_, block = std::move(block)] { return write_to_file(fd->get(), block); });
  try {
    written_ = co_await call;
  } catch (...) {
    error_ = std::current_exception();
  }
  idle_.notify_all();
}

Fd FileDevice::close() noexcept {
  operation_.cancel();
  idle_.notify_all();
  const auto fd = std::move(fd_);
  return fd.use_count() == 1 ? std::move(*fd) : Fd();
}

}  // namespace brood::detail
