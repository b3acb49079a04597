#pragma once

#include <optional>
#include <unordered_map>

#include <brood/core/timer.hpp>

namespace brood::detail {

/// Which worker each recent client has, so that a client moves only when its own worker leaves. One that has been away
/// for some minutes is forgotten, as are the oldest of a very large crowd.
class StickyClients {
 public:
  [[nodiscard]] std::optional<int> worker_of(std::uint64_t client) const {
    for (const auto* generation : {&recent_, &earlier_}) {
      if (const auto found = generation->find(client); found != generation->end()) return found->second;
    }
    return std::nullopt;
  }

  void assign(std::uint64_t client, int worker, Clock::time_point now) {
    if (recent_.size() >= generation_size || now - recent_since_ >= generation_time) {
      earlier_ = std::exchange(recent_, {});
      recent_since_ = now;
    }
    recent_[client] = worker;
  }

 private:
  static constexpr std::size_t generation_size = 50'000;
  static constexpr Duration generation_time = std::chrono::minutes(10);

  std::unordered_map<std::uint64_t, int> recent_;
  std::unordered_map<std::uint64_t, int> earlier_;
  Clock::time_point recent_since_;
};

}  // namespace brood::detail
