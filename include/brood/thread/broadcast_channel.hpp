#pragma once

#include <atomic>
#include <string>
#include <typeinfo>

#include <brood/base/function.hpp>
#include <brood/thread/port.hpp>

namespace brood {
namespace detail {

/// One channel's membership of the group that has its name.
class Subscriber {
 public:
  /// `inlet` is where the others post to it.
  Subscriber(std::string name, const std::type_info& type, AnyPort inlet);
  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;
  ~Subscriber();

  /// Calls `post` with the inlet of each of the others, and says whether all had room.
  bool post_to_others(const Function<bool(const AnyPort&)>& post) const;
  Task<> drained() const;

  /// One that only posts is never waited for. Throws, once, if it has missed messages.
  void start_receiving() const {
    if (!receives_.load(std::memory_order_relaxed)) on_first_receive();
  }

 private:
  struct Group;
  void on_first_receive() const;

  mutable std::atomic<bool> receives_ = false;
  std::shared_ptr<Group> group_;
  AnyPort inlet_;
  /// Guarded by the group's mutex.
  mutable std::uint64_t sent_before_receiving_ = 0;
};

}  // namespace detail

/// Each message goes, as a copy, to every other channel of the same name, on any thread. To share a large
/// one, send a `std::shared_ptr<const T>`.
template <std::copy_constructible T>
class BroadcastChannel {
 public:
  /// Throws if the name is in use for another type.
  explicit BroadcastChannel(std::string name) {
    auto [inlet, outlet] = MessageChannel<T>();
    outlet_ = std::move(outlet);
    subscriber_ = std::make_unique<detail::Subscriber>(std::move(name), typeid(T), std::move(inlet));
  }

  /// False asks the caller to wait for `drained`, because some channel has fallen behind.
  bool post(const T& message) const {
    return subscriber().post_to_others([&](const detail::AnyPort& inlet) { return Port<T>(inlet).post(message); });
  }
  Task<> drained() const { return subscriber().drained(); }

  /// As for `Port`. Until the first call, a channel keeps only its first million messages, and that call throws if
  /// there were more.
  Task<std::optional<T>> receive() const {
    if (subscriber_) subscriber_->start_receiving();
    return outlet_.receive();
  }
  void unref() const { outlet_.unref(); }
  void ref() const { outlet_.ref(); }

  void close() noexcept {
    subscriber_.reset();
    outlet_.close();
  }

 private:
  [[nodiscard]] const detail::Subscriber& subscriber() const {
    if (!subscriber_) detail::throw_closed_port();
    return *subscriber_;
  }

  Port<T> outlet_;
  std::unique_ptr<detail::Subscriber> subscriber_;
};

}  // namespace brood
