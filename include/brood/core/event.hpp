#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <tuple>

#include <brood/core/callback.hpp>

namespace brood {

/// Names a listener, for `off`.
enum class ListenerId : std::uint64_t {};

namespace detail {

/// What one firing carries: nothing, the argument, or a tuple of them.
template <class... Args>
struct Firing {
  using type = std::tuple<Args...>;
};
template <class Arg>
struct Firing<Arg> {
  using type = Arg;
};

}  // namespace detail

/// A notice that may come many times. Listeners are called in the order they were added. One may add or
/// remove listeners, or destroy the event; a listener added during a firing hears the next one.
template <class... Args>
class Event {
 public:
  using Firing = typename detail::Firing<Args...>::type;

  Event() = default;
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { clear(); }

  ListenerId on(Callback<Args...> listener) { return add(std::move(listener), false); }
  ListenerId once(Callback<Args...> listener) { return add(std::move(listener), true); }

  void off(ListenerId id) {
    if (const auto listeners = listeners_) listeners->remove(id);
  }

  /// Removes every listener.
  void clear() {
    if (const auto listeners = listeners_) listeners->remove(std::nullopt);
  }

  /// A listener that is removed when this is destroyed. It may outlive the event.
  class Subscription;
  [[nodiscard]] Subscription subscribe(Callback<Args...> listener) {
    const auto id = on(std::move(listener));
    return Subscription(listeners_, id);
  }

  /// The next firing. Cancelling it removes its listener.
  Task<Firing> next() {
    std::optional<Firing> firing;
    Condition fired;
    const auto id = once([&](const Args&... args) {
      firing.emplace(args...);
      fired.notify_all();
    });
    const Subscription subscription(listeners_, id);
    co_await fired;
    co_return std::move(*firing);
  }

  /// Calls the listeners now. Returns whether there were any.
  bool emit(const Args&... args) const {
    if (!has_listeners()) return false;
    const auto listeners = listeners_;
    listeners->emit(args...);
    return true;
  }

  [[nodiscard]] bool has_listeners() const noexcept { return listeners_ && listeners_->live > 0; }

  /// For an emitter that does its work only while someone listens: told when the first listener has come
  /// and when the last has gone.
  void on_demand(Function<void(bool)> notify) { listeners().demand = std::move(notify); }

 private:
  struct Listeners {
    struct Entry {
      ListenerId id;
      Callback<Args...> callback;
      bool once;
      bool removed;
    };

    void emit(const Args&... args) {
      struct Depth {
        Listeners* listeners;
        ~Depth() {
          --listeners->firings;
          listeners->sweep();
        }
      };
      ++firings;
      const Depth depth{this};
      const auto newest = ListenerId{last_id};
      for (auto entry = entries.begin(); entry != entries.end() && entry->id <= newest; ++entry) {
        if (entry->removed) continue;
        if (entry->once) retire(*entry);
        entry->callback(args...);
      }
    }

    void remove(std::optional<ListenerId> id) {
      ++firings;
      for (auto& entry : entries) {
        if (!entry.removed && (!id || entry.id == *id)) retire(entry);
      }
      --firings;
      sweep();
    }

    void retire(Entry& entry) {
      entry.removed = true;
      if (--live == 0 && demand) demand(false);
    }

    /// A listener that is being called must stay whole, so removed ones are freed after the last firing.
    void sweep() {
      if (firings > 0 || entries.size() == live) return;
      std::list<Entry> removed;
      for (auto entry = entries.begin(); entry != entries.end();) {
        const auto here = entry++;
        if (here->removed) removed.splice(removed.end(), entries, here);
      }
    }

    std::list<Entry> entries;
    Function<void(bool)> demand;
    std::uint64_t last_id = 0;
    std::size_t live = 0;
    int firings = 0;
  };

  Listeners& listeners() {
    if (!listeners_) listeners_ = std::make_shared<Listeners>();
    return *listeners_;
  }

  ListenerId add(Callback<Args...> listener, bool once) {
    auto& all = listeners();
    const ListenerId id{++all.last_id};
    all.entries.push_back({id, std::move(listener), once, false});
    if (++all.live == 1 && all.demand) all.demand(true);
    return id;
  }

  std::shared_ptr<Listeners> listeners_;
};

template <class... Args>
class Event<Args...>::Subscription {
 public:
  Subscription() = default;
  Subscription(std::weak_ptr<Listeners> listeners, ListenerId id) : listeners_(std::move(listeners)), id_(id) {}
  Subscription(Subscription&&) noexcept = default;
  Subscription& operator=(Subscription&& other) noexcept {
    const Subscription replaced(std::exchange(listeners_, std::move(other.listeners_)), std::exchange(id_, other.id_));
    return *this;
  }
  ~Subscription() {
    if (const auto listeners = listeners_.lock()) listeners->remove(id_);
  }

 private:
  std::weak_ptr<Listeners> listeners_;
  ListenerId id_{};
};

}  // namespace brood
