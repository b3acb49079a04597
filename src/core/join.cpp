#include <fmt/core.h>

#include <brood/base/error.hpp>
#include <brood/core/limit.hpp>

namespace brood::detail {

void throw_timed_out(Duration limit) {
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(limit).count();
  throw Error(std::errc::timed_out, "await", "a task", fmt::format("timed out after {} ms", milliseconds));
}

void throw_empty_race() { throw Error(std::errc::invalid_argument, "race", "", "there is no task that could win"); }

void throw_zero_limit() { throw Error(std::errc::invalid_argument, "run", "tasks with a limit", "the limit is 0"); }

}  // namespace brood::detail
