#pragma once

#include <list>

#include <brood/core/stop.hpp>

#include "pool/job_extras.hpp"

namespace brood::detail {

/// The context of a job while it runs for a pool.
class RunningJob final : public JobContext {
 public:
  RunningJob(Job& job, const Pool& pool, const std::stop_token& pool_terminated) noexcept
      : job_(&job), pool_(&pool), pool_terminated_(&pool_terminated) {}
  RunningJob(const RunningJob&) = delete;
  RunningJob& operator=(const RunningJob&) = delete;
  ~RunningJob();

  /// Starts the clock, the first time.
  void begin();
  /// Fails the job if it took too long, and tells the submitter that no more progress will come.
  void end() noexcept;

  [[nodiscard]] Job& job() const noexcept { return *job_; }

  [[nodiscard]] bool stop_requested() const override;
  [[nodiscard]] std::stop_token stop_token() override;
  void progress(Value value) override;
  [[nodiscard]] const Pool& pool() const override { return *pool_; }

 private:
  friend void request_stop(Job& job);

  /// Made only for a job that asks for a token.
  struct Stopper {
    struct Forward {
      std::stop_source source;
      void operator()() const { source.request_stop(); }
    };

    explicit Stopper(const std::stop_token& pool_terminated) : link(pool_terminated, Forward{source}) {}

    std::stop_source source;
    std::stop_callback<Forward> link;
  };

  [[nodiscard]] bool overdue() const { return deadline_ && Clock::now() >= *deadline_; }
  void tell_submitter(Value value) const;

  Job* job_;
  const Pool* pool_;
  const std::stop_token* pool_terminated_;
  std::optional<Clock::time_point> deadline_;
  std::unique_ptr<Stopper> stopper_;
  bool begun_ = false;
};

[[nodiscard]] Error job_timed_out(Duration limit);
[[nodiscard]] Error job_cancelled();
/// Throws `job_cancelled`.
Task<> fail_when_stopped(std::stop_token token, StoppedOptions options = {});

}  // namespace brood::detail
