#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace brood {

/// A set of environment variables, as for a child: `Env::current().set("PORT", "80")`.
class Env {
 public:
  /// No variables at all.
  Env() = default;
  /// A copy of this thread's environment.
  [[nodiscard]] static Env current();
  /// A copy of the C library's `environ`, without what `set_env` has changed.
  [[nodiscard]] static Env of_process();

  [[nodiscard]] std::optional<std::string> get(std::string_view name) const;
  Env& set(std::string_view name, std::string_view value);
  Env& unset(std::string_view name);
  /// Sets each of the other's variables.
  Env& merge(const Env& other);

  /// "NAME=value" for each.
  [[nodiscard]] const std::vector<std::string>& entries() const noexcept { return entries_; }

 private:
  std::vector<std::string> entries_;
};

// This thread's environment: a worker's own, or else the process's. Unlike `setenv`, these are safe on any thread.
// Changes reach the children and workers that Brood starts, but `getenv` does not see them.

[[nodiscard]] std::optional<std::string> get_env(std::string_view name);
void set_env(std::string_view name, std::string_view value);
void unset_env(std::string_view name);

}  // namespace brood
