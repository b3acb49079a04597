#include "core/spinner.hpp"

#include <algorithm>
#include <chrono>

#include "core/cpu_hints.hpp"

namespace brood::detail {
namespace {

/// Longer than a sleeping peer takes to wake and answer, or two peers would never catch each other awake.
constexpr auto longest_spin = std::chrono::microseconds(20);
/// After failures, one wait in this many still spins, to notice when that would pay again.
constexpr unsigned highest_penalty = 1024;

}  // namespace

bool Spinner::check() noexcept {
  bool news = false;
  for (Link* link = &sources_.next(); link != &sources_;) {
    auto& source = static_cast<MemorySource&>(*link);
    link = &link->next();
    if (!source.check()) continue;
    source.unlink();
    news = true;
  }
  return news;
}

bool Spinner::spin() noexcept {
  if (waits_without_spinning_ > 0) {
    --waits_without_spinning_;
    return false;
  }
  const auto end = std::chrono::steady_clock::now() + longest_spin;
  do {
    relax();
    if (check()) {
      penalty_ /= 2;
      return true;
    }
  } while (std::chrono::steady_clock::now() < end);
  waits_without_spinning_ = penalty_;
  penalty_ = std::min(penalty_ * 4 + 1, highest_penalty);
  return false;
}

bool Spinner::wait_briefly() noexcept {
  if (empty()) return false;
  if (check() || spin()) return true;
  for (Link* link = &sources_.next(); link != &sources_; link = &link->next())
    static_cast<MemorySource*>(link)->ask_for_bell();
  const bool news = check();
  while (!empty()) sources_.next().unlink();
  return news;
}

}  // namespace brood::detail
