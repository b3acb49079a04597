#pragma once

#include <deque>
#include <utility>

#include <brood/ipc/message.hpp>

namespace brood::detail {

/// A message that has been decoded, and that the program has yet to take.
struct Unread {
  Message message;
  std::size_t size = 0;
  bool is_internal = false;
};

/// The messages that a channel has read ahead of its program.
class Inbox {
 public:
  [[nodiscard]] bool empty() const noexcept { return messages_.empty(); }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

  void push(Unread unread) {
    bytes_ += unread.size;
    messages_.push_back(std::move(unread));
  }

  Message take() {
    Message message = std::move(messages_.front().message);
    bytes_ -= messages_.front().size;
    messages_.pop_front();
    was_read_lately_ = true;
    is_neglected_ = false;
    return message;
  }

  /// It is neglected if nothing was taken between two calls of this, and until something is.
  void check_for_neglect() noexcept { is_neglected_ = !std::exchange(was_read_lately_, false); }
  [[nodiscard]] bool is_neglected() const noexcept { return is_neglected_; }

 private:
  std::deque<Unread> messages_;
  std::size_t bytes_ = 0;
  bool was_read_lately_ = false;
  bool is_neglected_ = false;
};

}  // namespace brood::detail
