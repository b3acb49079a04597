#pragma once

#include <brood/pool/job.hpp>

/// Names a function, at namespace scope, so that a pool of processes can run it. Its parameters and result
/// must convert to and from `Value`.
#define BROOD_JOB(function)                                 \
  [[maybe_unused]] static const bool brood_job_##function = \
      ::brood::detail::register_job(::brood::detail::name_job<&(function)>(#function))

namespace brood {

/// Whether this process was started by `Pool::of_processes`. Such a program's `main` begins with
/// `if (brood::is_pool_worker()) return brood::serve_pool();`.
[[nodiscard]] bool is_pool_worker();
/// Runs the jobs that the pool sends until it closes, and returns an exit code.
int serve_pool();

namespace detail {

template <auto function, class Typed>
struct JobConversions;

template <auto function, class F, class... Args>
struct JobConversions<function, TypedJob<F, Args...>> {
  using Typed = TypedJob<F, Args...>;
  using Result = typename Typed::Result;

  static Array arguments_of(Job& job) {
    Array values;
    std::apply([&](const Args&... each) { (values.emplace_back(each), ...); }, static_cast<Typed&>(job).args);
    return values;
  }

  static void set_result(Job& job, const Value& value) {
    if constexpr (!std::is_void_v<Result>) static_cast<Typed&>(job).result.emplace(value.as<Result>());
  }

  static Task<Value> call(JobContext& context, Array values) {
    require_argument_count(values.size(), sizeof...(Args));
    [[maybe_unused]] std::size_t index = 0;
    std::tuple<Args...> args{values[index++].template as<Args>()...};
    const auto invoke = [&] {
      return std::apply([&](Args&... each) { return call_job(*function, context, std::move(each)...); }, args);
    };
    if constexpr (std::is_void_v<Result>) {
      co_await call_as_task(invoke);
      co_return Value();
    } else {
      co_return Value(co_await call_as_task(invoke));
    }
  }
};

template <auto function>
NamedFunction name_job(std::string_view name) noexcept {
  using Typed = typename JobFor<decltype(function)>::type;
  using Conversions = JobConversions<function, Typed>;
  return {name,
          reinterpret_cast<void (*)()>(function),
          is_task<typename Typed::Returned>,
          Conversions::arguments_of,
          Conversions::set_result,
          Conversions::call};
}

}  // namespace detail
}  // namespace brood
