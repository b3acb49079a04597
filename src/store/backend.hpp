#pragma once

#include <map>

#include <brood/core/event.hpp>

#include "store/config.hpp"
#include "store/packet.hpp"

namespace brood::detail {

/// For a call that is made whether or not it is awaited.
template <class T>
Task<> ignoring_failure(Task<T> call) {
  try {
    co_await call;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

/// One loop's way to a store and its bus.
class Backend : public std::enable_shared_from_this<Backend> {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Throws at once if the request is bad. A good one has taken its place in the order before this returns.
  Task<Packet> perform(Packet request) {
    check_request(request);
    return execute(std::move(request));
  }

  /// Hears a topic's messages and gaps while it lives, once `Op::subscribe` has been performed.
  class Ear {
   public:
    Ear(Backend& backend, const std::string& topic, Callback<Packet> hear);
    Ear(const Ear&) = delete;
    Ear& operator=(const Ear&) = delete;
    ~Ear();

   private:
    std::weak_ptr<Backend> backend_;
    std::string topic_;
    Event<Packet>::Subscription subscription_;
  };

 protected:
  void deliver(const Packet& news) const;
  /// Subscribes again, for as long as that takes, and then tells every ear of the gap.
  void on_subscriptions_lost();

 private:
  virtual Task<Packet> execute(Packet request) = 0;

  void forget_if_unheard(const std::string& topic) noexcept;
  Task<> resubscribe();

  std::map<std::string, Event<Packet>> topics_;
  Task<> resubscribing_;
};

}  // namespace brood::detail
