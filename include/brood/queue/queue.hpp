#pragma once

#include <stop_token>

#include <brood/base/borrowed.hpp>
#include <brood/pool/pool.hpp>
#include <brood/store/store.hpp>

namespace brood {
namespace detail {
class Submitter;
}

struct ConsumeOptions {
  /// How many jobs to hold at once. 0 is the pool's size.
  unsigned concurrency = 0;
  /// A job that has failed or lost its consumer this often is set aside.
  int attempts = 3;
  /// A job is taken over when its consumer has been silent for this long, however long the job itself takes.
  /// Give all of a queue's consumers the same.
  Duration dead_after = std::chrono::seconds(30);
  /// For one attempt. Zero is no limit.
  Duration timeout{};
  /// A stop request takes no more jobs, and lets those that run finish.
  Borrowed<std::stop_token> signal{};
};

struct FailedJob {
  std::string id;
  std::string name;
  Array args;
  std::string error;
  int attempts = 0;
};

/// Runs a pool's named jobs through the store: on one machine, or with Redis on consumers anywhere. Each runs at least
/// once, so it must bear running twice. It belongs to the loop that uses it.
class Queue {
 public:
  explicit Queue(std::string_view name, const StoreOptions& options = {});

  /// The result of a `BROOD_JOB`, or the error of its last attempt. It waits for a consumer for as long as that
  /// takes, and for a Redis that has gone away for twelve times `StoreOptions::timeout`. Cancelling it leaves the
  /// job in the queue.
  template <class F, class... Args>
  auto run(F job, Args&&... args) const {
    detail::refuse_what_gcc12_miscompiles<Args...>();
    using Typed = typename detail::JobFor<F, Args...>::type;
    return converted(std::make_unique<Typed>(job, std::forward<Args>(args)...));
  }

  /// The same by name: a `BROOD_JOB`, or an export of a Node consumer's module.
  template <class... Args>
  Task<Value> call(std::string name, Args&&... args) const {
    return submit({std::move(name), detail::as_values(std::forward<Args>(args)...)});
  }

  /// Takes jobs and runs them in the pool, which must outlive the task. It outlasts any absence of Redis, but
  /// throws if Redis cannot be reached at first, and at any error that will not pass, such as a missing permission.
  /// Cancelling it leaves its jobs for other consumers to take over.
  Task<> consume(const Pool& pool, ConsumeOptions options = {}) const;

  /// The jobs that were set aside, oldest first. They stay until they are discarded.
  Task<std::vector<FailedJob>> failed() const;
  Task<bool> discard(std::string_view id) const;

 private:
  Task<Value> submit(detail::JobCall call) const;

  template <class Typed>
  Task<typename Typed::Result> converted(std::unique_ptr<Typed> job) const {
    const auto result = submit(job->as_call());
    job->set_result(co_await result);
    co_return job->take();
  }

  std::shared_ptr<detail::Submitter> submitter_;
};

}  // namespace brood
