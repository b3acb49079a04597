#pragma once

#include <functional>
#include <memory>

#include <brood/base/function.hpp>
#include <brood/core/task_group.hpp>

namespace brood {

/// What events, timers and signals call. It takes either all of `Args` or none.
/// One that returns a `Task` runs in the background, and its closure and arguments live until that task ends.
template <class... Args>
class Callback {
 public:
  Callback() = default;

  template <class F>
    requires(!std::is_same_v<F, Callback> && (std::is_invocable_v<F&, const Args&...> || std::is_invocable_v<F&>))
  Callback(F callable) : function_(adapt(std::move(callable))) {}

  void operator()(const Args&... args) const { function_(args...); }
  explicit operator bool() const noexcept { return static_cast<bool>(function_); }

 private:
  template <class F>
  static auto adapt(F callable) {
    if constexpr (!std::is_invocable_v<F&, const Args&...>) {
      return adapt([inner = std::move(callable)](const Args&...) mutable { return inner(); });
    } else if constexpr (detail::is_task<std::invoke_result_t<F&, const Args&...>>) {
      return [shared = std::make_shared<F>(std::move(callable))](const Args&... args) {
        background([shared](const Args&... copies) { return (*shared)(copies...); }, args...);
      };
    } else {
      return [inner = std::move(callable)](const Args&... args) mutable { (void)inner(args...); };
    }
  }

  Function<void(const Args&...)> function_;
};

}  // namespace brood
