#include "base/thread_env.hpp"

namespace brood {
namespace detail {

std::shared_ptr<ThreadEnv>& ThreadEnv::current() {
  static const auto* const of_process = new std::shared_ptr(std::make_shared<ThreadEnv>());  // Outlives every thread.
  thread_local auto of_thread = *of_process;
  return of_thread;
}

Env ThreadEnv::snapshot() const {
  Env env = base_ ? *base_ : Env::of_process();
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, value] : changes_) value ? env.set(name, *value) : env.unset(name);
  return env;
}

void ThreadEnv::change(std::string_view name, std::optional<std::string_view> value) {
  if (value) Env().set(name, *value);  // Refuses a bad name now, rather than at each later read.
  const std::scoped_lock lock(mutex_);
  changes_[std::string(name)] = value;
}

}  // namespace detail

Env Env::current() { return detail::ThreadEnv::current()->snapshot(); }

std::optional<std::string> get_env(std::string_view name) { return Env::current().get(name); }

void set_env(std::string_view name, std::string_view value) { detail::ThreadEnv::current()->change(name, value); }

void unset_env(std::string_view name) { detail::ThreadEnv::current()->change(name, std::nullopt); }

}  // namespace brood
