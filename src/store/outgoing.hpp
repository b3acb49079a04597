#pragma once

#include <brood/base/error.hpp>
#include <brood/core/condition.hpp>
#include <brood/io/stream.hpp>

#include "base/byte_buffer.hpp"

namespace brood::detail {

/// Gathers what the ready tasks have to say on a stream into one write.
class Outgoing {
 public:
  /// Until there is a stream, the bytes wait.
  void attach(Stream& stream) {
    stream_ = &stream;
    flush();
  }

  void reset() noexcept {
    stream_ = nullptr;
    bytes_.clear();
  }

  /// To append to.
  ByteBuffer& bytes() {
    // The peer can then work on the first of many calls while the rest are made.
    constexpr std::size_t full_write = std::size_t{16} << 10;
    if (bytes_.size() >= full_write) flush();
    if (!flusher_.pending()) flusher_ = flush_soon();
    return bytes_;
  }

  [[nodiscard]] std::size_t backlog() const noexcept {
    return bytes_.size() + (stream_ != nullptr ? stream_->queued() : 0);
  }

  /// A failure is left for the stream's reader to find, after all that the peer has sent.
  void flush() {
    if (stream_ == nullptr || bytes_.size() == 0) return;
    try {
      stream_->write(bytes_.view());
    } catch (const Error& error) {
      if (error.code() == std::errc::no_buffer_space) stream_->destroy();
    }
    bytes_.clear();
  }

 private:
  Task<> flush_soon() {
    co_await Yield();
    flush();
  }

  Stream* stream_ = nullptr;
  ByteBuffer bytes_;
  Task<> flusher_;
};

}  // namespace brood::detail
