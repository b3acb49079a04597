#pragma once

#include <memory>
#include <optional>

#include <brood/core/task.hpp>

namespace brood {

/// Lets so many tasks of one loop through at a time, in the order they came: `const auto permit = co_await
/// gate.acquire();`. With one permit it is a lock that may be held across `co_await`.
class Semaphore {
 public:
  struct State;

  /// Destroying it gives it back. It may outlive its semaphore.
  class [[nodiscard]] Permit {
   public:
    Permit() = default;
    Permit(Permit&&) noexcept = default;
    Permit& operator=(Permit other) noexcept {
      state_.swap(other.state_);
      return *this;
    }
    ~Permit();

   private:
    friend class Semaphore;
    explicit Permit(std::shared_ptr<State> state) noexcept : state_(std::move(state)) {}

    std::shared_ptr<State> state_;
  };

  explicit Semaphore(std::size_t permits);

  /// Cancelling it loses no permit.
  Task<Permit> acquire() const;
  [[nodiscard]] std::optional<Permit> try_acquire() const;
  [[nodiscard]] std::size_t available() const noexcept;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace brood
