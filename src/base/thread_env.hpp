#pragma once

#include <map>
#include <memory>
#include <mutex>

#include <brood/base/env.hpp>

namespace brood::detail {

/// The environment that one or more threads see. Changes are kept here and never reach `environ`, which no
/// thread can change safely while another reads it.
class ThreadEnv {
 public:
  /// Follows `environ`.
  ThreadEnv() = default;
  explicit ThreadEnv(Env own) : base_(std::move(own)) {}

  /// This thread's. Threads that Brood did not start share the process's.
  static std::shared_ptr<ThreadEnv>& current();

  [[nodiscard]] Env snapshot() const;
  /// No value removes the variable.
  void change(std::string_view name, std::optional<std::string_view> value);

 private:
  std::optional<Env> base_;
  mutable std::mutex mutex_;
  std::map<std::string, std::optional<std::string>> changes_;
};

}  // namespace brood::detail
