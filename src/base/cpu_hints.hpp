#pragma once

#include <chrono>
#include <cstddef>

namespace brood::detail {

/// Data that different threads write is kept this far apart. Processors fetch 64-byte lines in pairs.
inline constexpr std::size_t cache_line = 128;

/// For the body of a spin.
inline void relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// For times far too short to sleep.
inline void pause_for(std::chrono::nanoseconds time) noexcept {
  for (const auto end = std::chrono::steady_clock::now() + time; std::chrono::steady_clock::now() < end;) relax();
}

/// Asks for a cache line that another core may hold, so that a later write to it does not wait.
inline void prefetch_for_writing(const void* address) noexcept {
#if defined(__x86_64__)
  // The builtin fetches only for reading, unless the whole build targets newer processors.
  asm("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

/// The same for the start of an object, which may have been freed: that does a prefetch no harm.
inline void prefetch_object(const void* object) noexcept {
  prefetch_for_writing(object);
  prefetch_for_writing(static_cast<const char*>(object) + (cache_line / 2));
}

}  // namespace brood::detail
