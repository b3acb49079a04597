#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>

#include <brood/base/fd.hpp>

namespace brood::detail {

/// Bytes in order, from calls that block, with a look ahead.
class Reader {
 public:
  explicit Reader(std::string name) noexcept : name_(std::move(name)) {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  /// At least `size` bytes, unless the input ends first. They are still there to be read.
  std::string_view peek(std::size_t size);
  /// For bytes that have been peeked at.
  void skip(std::size_t size) noexcept { taken_ += size; }
  /// 0 at the end.
  std::size_t read(std::span<char> buffer);

  [[nodiscard]] std::size_t peeked() const noexcept { return ahead_.size() - taken_; }
  [[nodiscard]] const std::string& name() const noexcept { return name_; }

 private:
  virtual std::size_t fill(std::span<char> buffer) = 0;
  /// How many bytes there may be in all.
  [[nodiscard]] virtual std::uint64_t size_hint() const noexcept { return UINT64_MAX; }

  std::string name_;
  std::string ahead_;
  std::size_t taken_ = 0;
};

/// A file, a pipe or, for the path "-", standard input.
class FileReader final : public Reader {
 public:
  explicit FileReader(const std::string& path);

  /// What a regular file held when it was opened, and 0 for anything else.
  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }
  /// Of the next byte that `read` would give.
  [[nodiscard]] std::uint64_t position() const noexcept { return offset_ - peeked(); }

  // Any thread may call these.
  /// Fills the buffer from a regular file, or throws because that has shrunk.
  void read_at(std::uint64_t offset, std::span<char> buffer);
  /// Makes a read that waits for a pipe throw.
  void interrupt() const noexcept;
  [[nodiscard]] std::uint64_t bytes_read() const noexcept { return bytes_read_; }

 private:
  std::size_t fill(std::span<char> buffer) override;
  [[nodiscard]] std::uint64_t size_hint() const noexcept override { return size_ > 0 ? size_ : UINT64_MAX; }

  Fd file_;
  Fd interruption_;
  std::uint64_t size_ = 0;
  std::uint64_t offset_ = 0;
  std::atomic<std::uint64_t> bytes_read_ = 0;
};

}  // namespace brood::detail
