#pragma once

#include <vector>

#include <brood/core/timer.hpp>

namespace brood::detail {

/// Decides when a dead worker is replaced, and when an app is hopeless. It keeps no clock of its own.
class RestartPolicy {
 public:
  /// What became of one worker.
  struct Life {
    Duration uptime{};
    bool was_ready = false;
    /// Trying again cannot help, as with a taken port or a missing program.
    bool blocked = false;
  };

  /// A worker that was ready and lived this long did not die young.
  static constexpr Duration min_uptime = std::chrono::seconds(1);
  /// An app that has not listened after this long is taken for one that never does.
  static constexpr Duration time_to_listen = std::chrono::seconds(5);
  static constexpr Duration first_delay = std::chrono::milliseconds(100);
  static constexpr Duration longest_delay = std::chrono::seconds(5);

  explicit RestartPolicy(std::size_t slots) : slots_(slots) {}

  void resize(std::size_t slots) { slots_.resize(slots); }

  /// Some worker has come up: from now on nothing is given up.
  void app_came_up() noexcept { came_up_ = true; }
  [[nodiscard]] bool came_up() const noexcept { return came_up_; }

  /// How long to wait before the slot's next worker. Nothing: not unless the app comes up in another slot.
  std::optional<Duration> after_death(std::size_t slot, const Life& life);
  /// The app never came up, and every slot has run out of tries.
  [[nodiscard]] bool hopeless() const noexcept;

 private:
  struct Slot {
    int quick_deaths = 0;
    bool out_of_tries = false;
  };

  std::vector<Slot> slots_;
  bool came_up_ = false;
};

}  // namespace brood::detail
