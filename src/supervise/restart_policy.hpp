#pragma once

#include "supervise/supervision.hpp"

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
    bool was_server = false;
    std::optional<int> exit_code{};
  };

  /// An app that has not listened after this long is taken for one that never does.
  static constexpr Duration time_to_listen = std::chrono::seconds(5);
  static constexpr Duration first_delay = std::chrono::milliseconds(100);
  static constexpr Duration longest_delay = std::chrono::seconds(5);

  /// Whether it has done what it was started for, and so is no failure.
  static bool is_completion(const Life& life, const RestartRules& rules);

  explicit RestartPolicy(std::size_t slots) : slots_(slots) {}

  void resize(std::size_t slots) { slots_.resize(slots); }

  /// Some worker has come up: from now on only the rules can give a slot up.
  void app_came_up() noexcept { came_up_ = true; }
  [[nodiscard]] bool came_up() const noexcept { return came_up_; }

  /// How long to wait before the slot's next worker. Nothing if the slot `has_ended`, or else until the app comes up in
  /// another slot.
  std::optional<Duration> after_death(std::size_t slot, const Life& life, const RestartRules& rules = {});
  /// Only a command or the schedule starts it again.
  [[nodiscard]] bool has_ended(std::size_t slot) const { return slots_.at(slot).has_ended; }
  void set_ended(std::size_t slot, bool has_ended) { slots_.at(slot) = {.has_ended = has_ended}; }
  /// The app never came up, and every slot has run out of tries.
  [[nodiscard]] bool hopeless() const noexcept;

 private:
  struct Slot {
    unsigned quick_deaths = 0;
    Duration backoff{};
    bool out_of_tries = false;
    bool has_ended = false;
  };

  std::vector<Slot> slots_;
  bool came_up_ = false;
};

}  // namespace brood::detail
