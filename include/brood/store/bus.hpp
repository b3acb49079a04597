#pragma once

#include <brood/store/store.hpp>

namespace brood {

/// A message, or the news that some were missed at this point, or could not be decoded.
struct Delivery {
  Value value{};
  bool is_gap = false;
  /// For a gap: how many, or 0 if the connection was lost and nobody can know.
  std::uint64_t missed = 0;
};

/// Hears one topic until it is destroyed. It belongs to the loop that made it.
class Subscription {
 public:
  class State;

  explicit Subscription(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}
  Subscription(Subscription&&) noexcept = default;
  Subscription& operator=(Subscription&&) noexcept = default;

  /// Cancelling it loses no message. With 16 MiB unread, further ones become a gap.
  Task<Delivery> receive() const;

  /// A `receive` that waits on an unreferenced subscription does not keep the loop alive. Reconnecting does, until
  /// the subscription is destroyed.
  void unref() const;
  void ref() const;

 private:
  [[nodiscard]] const std::shared_ptr<State>& state() const;

  std::shared_ptr<State> state_;
};

/// Messages by topic, for every subscriber in the app, the sender included. Each sender's arrive in order. Nothing
/// is kept for those who subscribe later.
class Bus {
 public:
  explicit Bus(const StoreOptions& options = {});

  /// Finishes when the message has been passed on. Cancelling it does not call the message back.
  template <class T = Value>
  Task<> publish(std::string_view topic, T&& value) const {
    detail::refuse_what_gcc12_miscompiles<T>();
    return publish_value(topic, value);
  }
  /// It hears all that is published after this has finished.
  Task<Subscription> subscribe(std::string_view topic) const;

 private:
  Task<> publish_value(std::string_view topic, const Value& value) const;

  std::shared_ptr<const detail::StoreConfig> config_;
};

}  // namespace brood
