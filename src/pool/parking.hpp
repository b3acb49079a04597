#pragma once

#include <semaphore.h>

#include <chrono>

namespace brood::detail {

/// Where one thread sleeps until another wakes it. `std::binary_semaphore` yields before it sleeps, which on a busy
/// machine gives the core away for a whole time slice.
class Parking {
 public:
  Parking() noexcept { sem_init(&semaphore_, 0, 0); }
  Parking(const Parking&) = delete;
  Parking& operator=(const Parking&) = delete;
  ~Parking() { sem_destroy(&semaphore_); }

  void park() noexcept {
    while (sem_wait(&semaphore_) != 0) {  // A signal.
    }
  }
  /// Whether it was woken.
  bool park_at_most(std::chrono::nanoseconds time) noexcept {
    const auto end = (std::chrono::steady_clock::now() + time).time_since_epoch();
    const auto seconds = std::chrono::floor<std::chrono::seconds>(end);
    const timespec deadline{.tv_sec = seconds.count(), .tv_nsec = (end - seconds).count()};
    return sem_clockwait(&semaphore_, CLOCK_MONOTONIC, &deadline) == 0;
  }
  void unpark() noexcept { sem_post(&semaphore_); }

 private:
  sem_t semaphore_{};
};

}  // namespace brood::detail
