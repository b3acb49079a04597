#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace brood {

template <class Signature>
class Function;

/// Like `std::function`, but move-only, so that a callback can own a stream or a child.
template <class Result, class... Args>
class Function<Result(Args...)> {
 public:
  Function() = default;

  template <class F>
    requires(!std::is_same_v<F, Function> && std::is_invocable_r_v<Result, F&, Args...>)
  Function(F callable) : target_(std::make_unique<Holder<F>>(std::move(callable))) {}

  Result operator()(Args... args) const { return target_->call(std::forward<Args>(args)...); }
  explicit operator bool() const noexcept { return target_ != nullptr; }

 private:
  struct Target {
    virtual ~Target() = default;
    virtual Result call(Args... args) = 0;
  };

  template <class F>
  struct Holder final : Target {
    explicit Holder(F&& held) : callable(std::move(held)) {}
    Result call(Args... args) override { return callable(std::forward<Args>(args)...); }
    F callable;
  };

  std::unique_ptr<Target> target_;
};

}  // namespace brood
