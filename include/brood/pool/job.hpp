#pragma once

#include <atomic>
#include <stop_token>
#include <tuple>
#include <variant>

#include <brood/core/condition.hpp>
#include <brood/core/loop.hpp>
#include <brood/core/loop_thread.hpp>
#include <brood/thread/ownership.hpp>
#include <brood/value/convert.hpp>

namespace brood {

class Pool;

/// A job's link to whoever submitted it. A job that wants one takes `JobContext&` as its first parameter.
class JobContext {
 public:
  /// Whether the job was cancelled or has run out of time. A job on a thread stops where it waits, or if it checks.
  [[nodiscard]] virtual bool stop_requested() const = 0;
  /// The same, for what takes a token.
  [[nodiscard]] virtual std::stop_token stop_token() = 0;
  /// Fires the submitter's `progress` event, if it gave one.
  virtual void progress(Value value) = 0;
  /// The pool to submit further jobs to. Waiting for them cannot deadlock.
  [[nodiscard]] virtual const Pool& pool() const = 0;

 protected:
  ~JobContext() = default;
};

namespace detail {

class Returns;
struct JobExtras;

/// A job as a process sees it.
struct JobCall {
  std::string name;
  Array args;
};

/// One submitted job. The pool has it from its submission until it hands it back to the submitter's loop.
class Job {
 public:
  enum class State : std::uint8_t { queued, running, cancelled };

  static void* operator new(std::size_t size) { return Coroutine::operator new(size); }
  static void operator delete(void* memory, std::size_t size) noexcept { Coroutine::operator delete(memory, size); }

  Job() noexcept;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job();

  virtual void execute(JobContext& context) = 0;
  /// For a pool of processes.
  virtual JobCall as_call() = 0;
  virtual void set_result(const Value& result) = 0;

  std::atomic<State> state = State::queued;
  std::atomic<bool> stop_requested = false;
  // Only the submitter's thread uses these three.
  bool settled = false;
  bool with_pool = false;
  bool abandoned = false;

  Job* next_returned = nullptr;
  /// Where one was that its worker returned a little earlier, so that the list need not be fetched link by link.
  const void* returned_earlier = this;
  Returns* returns = nullptr;
  std::exception_ptr error;
  std::unique_ptr<JobExtras> extras;
  Condition became_settled;
};

/// A function that `BROOD_JOB` has named.
struct NamedFunction {
  std::string_view name;
  void (*address)();
  bool is_async;
  Array (*arguments_of)(Job& job);
  void (*set_result)(Job& job, const Value& result);
  Task<Value> (*call)(JobContext& context, Array args);
};

bool register_job(NamedFunction function) noexcept;
/// Each throws an error that says to use `BROOD_JOB` if there is none.
const NamedFunction& named_function(void (*address)());
const NamedFunction& named_function(std::string_view name);
void require_argument_count(std::size_t given, std::size_t wanted);

/// Runs a job's task on a loop of its own, whether or not this thread has one, until it ends or the job is stopped.
void run_aside(JobContext& context, const Function<Task<>()>& main);

template <class F, class... Args>
decltype(auto) call_job(F& function, JobContext& context, Args&&... args) {
  if constexpr (std::is_invocable_v<F&, JobContext&, Args...> && !std::is_invocable_v<F&, Args...>) {
    return function(context, std::forward<Args>(args)...);
  } else if constexpr (std::is_invocable_v<F&, Args...>) {
    return function(std::forward<Args>(args)...);
  } else {
    static_assert(sizeof(F) == 0,
                  "brood: the job cannot be called with these arguments. Each is passed as an rvalue, so it cannot "
                  "take a reference that is not const.");
  }
}

template <class F, class... Args>
class TypedJob final : public Job {
 public:
  using Returned =
      std::remove_cvref_t<decltype(call_job(std::declval<F&>(), std::declval<JobContext&>(), std::declval<Args>()...))>;
  using Result = typename Awaited<Returned>::type;

  template <class... Given>
    requires(!std::is_constructible_v<std::tuple<Args...>, Given...>)
  explicit TypedJob(F /*function*/, Given&&... /*given*/) {
    static_assert(sizeof(F) == 0,
                  "brood: the arguments after the job do not fit its parameters, in number or in type.");
  }

  template <class... Given>
  explicit TypedJob(F function, Given&&... given) : function_(function), args(std::forward<Given>(given)...) {
    require_ownership<F, Args...>();
    std::apply([](Args&... each) { (untie_from_loop(each), ...); }, args);
  }

  void execute(JobContext& context) override {
    const auto call = [&] {
      return std::apply([&](Args&... each) -> Returned { return call_job(function_, context, std::move(each)...); },
                        args);
    };
    if constexpr (is_task<Returned>) {
      run_aside(context, [&] { return store(call()); });
    } else if constexpr (std::is_void_v<Result>) {
      call();
    } else {
      result.emplace(call());
    }
  }

  JobCall as_call() override { return {std::string(named().name), named().arguments_of(*this)}; }
  void set_result(const Value& value) override { named().set_result(*this, value); }

  Result take() {
    if constexpr (!std::is_void_v<Result>) return std::move(*result);
  }

 private:
  Task<> store(Task<Result> task) {
    if constexpr (std::is_void_v<Result>) {
      co_await task;
    } else {
      result.emplace(co_await task);
    }
  }

  [[nodiscard]] const NamedFunction& named() const {
    if constexpr (std::is_pointer_v<F>) return named_function(reinterpret_cast<void (*)()>(function_));
    return named_function(nullptr);
  }

  [[no_unique_address]] F function_;

 public:
  std::tuple<Args...> args;
  std::optional<std::conditional_t<std::is_void_v<Result>, std::monostate, Result>> result;
};

/// A plain function's arguments are kept as its parameters' types, so a literal can fill a `std::string`.
template <class F, class... Given>
struct JobFor {
  using type = TypedJob<F, std::decay_t<Given>...>;
};
template <class R, class... Params, class... Given>
struct JobFor<R (*)(Params...), Given...> {
  using type = TypedJob<R (*)(Params...), std::decay_t<Params>...>;
};
template <class R, class... Params, class... Given>
struct JobFor<R (*)(JobContext&, Params...), Given...> {
  using type = TypedJob<R (*)(JobContext&, Params...), std::decay_t<Params>...>;
};

}  // namespace detail
}  // namespace brood
