#pragma once

#include <brood/base/borrowed.hpp>
#include <brood/core/event.hpp>
#include <brood/core/limit.hpp>
#include <brood/core/timer.hpp>
#include <brood/pool/job.hpp>

namespace brood {

struct PoolOptions {
  /// 0 is one worker for each usable core.
  unsigned size = 0;
  /// With this many jobs queued, further ones wait on their submitter's loop, and so does `room`.
  std::size_t max_queue = 65536;
  /// Runs in each worker before its first job. If it throws, that worker's jobs fail with its error.
  /// For a pool of processes it must be a `BROOD_JOB`. For one with arguments, use `Pool::set_up`.
  void (*init)() = nullptr;
};

struct JobOptions {
  /// Counted from the job's start. Zero is no limit. A process is killed; a thread is asked to stop.
  Duration timeout{};
  /// Fired on the submitter's loop with each `JobContext::progress`, before the result. It must outlive the task.
  Event<Value>* progress = nullptr;
  /// How often to run the job again if its process dies.
  int retries = 0;
};

struct PoolStats {
  unsigned workers = 0;
  unsigned busy = 0;
  std::size_t queued = 0;
  std::uint64_t completed = 0;
  std::uint64_t failed = 0;
  /// Processes that died or were killed.
  std::uint64_t lost_workers = 0;
};

namespace detail {

class PoolCore;

/// The submitter's hold on a job. Destroying it before the job has settled cancels the job.
class Submitted {
 public:
  Submitted(Job* job, const JobOptions* options);
  Submitted(const Submitted&) = delete;
  Submitted& operator=(const Submitted&) = delete;
  ~Submitted();

  /// The usual case: queues the job and returns an empty task. Otherwise the task sees to the rest: waiting for
  /// room, progress, the time limit, and a job that was submitted by a job.
  Task<> enqueue(PoolCore& pool, std::optional<unsigned> worker);

 private:
  Job* job_;
};

template <class... Args>
Array as_values(Args&&... args) {
  refuse_what_gcc12_miscompiles<Args...>();
  Array values;
  (values.emplace_back(std::forward<Args>(args)), ...);
  return values;
}

template <class Typed, class... Args>
Task<typename Typed::Result> run_job(PoolCore& pool, const JobOptions* options, std::optional<unsigned> worker,
                                     Args&&... args) {
  auto* job = new Typed(std::forward<Args>(args)...);
  Submitted submitted(job, options);
  if (const auto rest = submitted.enqueue(pool, worker)) co_await rest;
  while (!job->settled) co_await job->became_settled;
  if (job->error) std::rethrow_exception(job->error);
  co_return job->take();
}

}  // namespace detail

/// Runs jobs on threads or in processes, each worker taking the next job when it is free. Any thread with a loop
/// may submit. A job is a function, or a lambda without captures, and arguments that it owns. It may return a
/// `Task`, and then runs on a loop of its own.
///
/// Cancelling a job's task drops it if it is queued; if it runs, its thread is asked to stop, or its process is
/// killed. Destroying the pool does that to every job, and joins the workers without blocking the loop.
class Pool {
 public:
  /// A pool of threads.
  explicit Pool(const PoolOptions& options = {});
  /// Copies of this program, which run its `BROOD_JOB`s. A crash fails only the job that caused it.
  [[nodiscard]] static Pool of_processes(const PoolOptions& options = {});
  /// Node processes, which run the functions that a CommonJS or ES module exports. Use `call`.
  [[nodiscard]] static Pool of_node(TextView script, const PoolOptions& options = {});

  Pool(Pool&&) noexcept = default;
  Pool& operator=(Pool&& other) noexcept;
  ~Pool();

  /// The result of `job(args...)`, or the exception that it threw.
  template <class F, class... Args>
    requires(!std::is_same_v<F, JobOptions>)
  auto run(F job, Args&&... args) const {
    detail::refuse_what_gcc12_miscompiles<Args...>();
    return detail::run_job<typename detail::JobFor<F, Args...>::type>(core(), nullptr, std::nullopt, job,
                                                                      std::forward<Args>(args)...);
  }
  template <class F, class... Args>
  auto run(const JobOptions& options, F job, Args&&... args) const {
    detail::refuse_what_gcc12_miscompiles<Args...>();
    return detail::run_job<typename detail::JobFor<F, Args...>::type>(core(), &options, std::nullopt, job,
                                                                      std::forward<Args>(args)...);
  }

  /// Runs a job by its name: a `BROOD_JOB`, or a Node module's export, "default" for its main one.
  template <class... Args>
  Task<Value> call(std::string name, Args&&... args) const {
    return call_with(nullptr, std::move(name), detail::as_values(std::forward<Args>(args)...));
  }
  template <class... Args>
  Task<Value> call(const JobOptions& options, std::string name, Args&&... args) const {
    return call_with(&options, std::move(name), detail::as_values(std::forward<Args>(args)...));
  }

  /// `job(item)` for each item, in parallel, with the results in order. The first failure cancels the rest.
  template <class T, class F>
  auto map(std::vector<T> items, F job) const {
    constexpr std::size_t ahead_per_worker = 256;  // Enough that no worker waits for the loop.
    using Typed = typename detail::JobFor<F, T>::type;
    const auto submit = [pool = core_, job](auto& item) {
      return detail::run_job<Typed>(*pool, nullptr, std::nullopt, job, T(std::move(item)));
    };
    return map_limit(std::move(items), std::max(size(), 1U) * ahead_per_worker, submit);
  }

  /// Runs the job once on every worker, ahead of the queue, and gives all the results. Not for the pool's own jobs.
  /// A worker that comes later does not run it: for that, use `set_up`.
  template <class F, class... Args>
  auto run_on_all(F job, Args&&... args) const {
    detail::refuse_what_gcc12_miscompiles<Args...>();
    using Typed = typename detail::JobFor<F, Args...>::type;
    std::vector<Task<typename Typed::Result>> tasks;
    for (unsigned worker = 0; worker < std::max(size(), 1U); ++worker)
      tasks.push_back(detail::run_job<Typed>(core(), nullptr, worker, job, args...));
    return all(std::move(tasks));
  }

  /// Runs `job(args...)` on every worker before any job that is submitted later, and on each that joins the pool or
  /// replaces another. It finishes when the present ones have run it. If it fails, later workers do not try it.
  template <class F, class... Args>
  Task<> set_up(F job, Args&&... args) const {
    detail::refuse_what_gcc12_miscompiles<Args...>();
    if constexpr (std::is_convertible_v<F, std::string_view>) {
      return set_up_by_name(std::string(job), detail::as_values(args...));
    } else {
      using Typed = typename detail::JobFor<F, Args...>::type;
      const auto original = std::make_shared<const Typed>(job, std::forward<Args>(args)...);
      return add_set_up([job, original]() -> std::unique_ptr<detail::Job> {
        return std::apply([&](const auto&... each) { return std::make_unique<Typed>(job, each...); }, original->args);
      });
    }
  }

  /// Finishes when the queue has room, for a producer that does not await each result.
  Task<> room() const;

  [[nodiscard]] unsigned size() const;
  /// Workers past the new size leave when their current job is done.
  void resize(unsigned size) const;
  [[nodiscard]] PoolStats stats() const;

  /// Takes no more jobs, except from its own, and finishes when all have settled and the workers have gone.
  Task<> close() const;
  /// Like `close`, but jobs fail with `operation_canceled` if they are queued, and are stopped if they run.
  Task<> terminate() const;

  // For Brood's own use:

  Task<Value> call_with(const JobOptions* options, std::string name, Array args) const;
  /// A handle whose destruction leaves the pool running.
  [[nodiscard]] static Pool borrowed(detail::PoolCore& core);

 private:
  Pool(std::shared_ptr<detail::PoolCore> core, bool owner) noexcept : core_(std::move(core)), owner_(owner) {}
  Pool(const PoolOptions& options, std::shared_ptr<detail::PoolCore> core);
  Task<> add_set_up(Function<std::unique_ptr<detail::Job>()> make_job) const;
  Task<> set_up_by_name(std::string name, Array args) const;
  [[nodiscard]] detail::PoolCore& core() const;

  std::shared_ptr<detail::PoolCore> core_;
  bool owner_ = true;
};

/// A pool of threads, one for each core, that is made on first use and lasts until the program ends.
[[nodiscard]] const Pool& default_pool();

/// Runs one job off the loop, with no set-up.
template <class F, class... Args>
auto offload(F job, Args&&... args) {
  return default_pool().run(job, std::forward<Args>(args)...);
}

}  // namespace brood
