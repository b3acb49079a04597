#pragma once

#include <brood/process/child_process.hpp>

#include "pool/job_protocol.hpp"
#include "pool/pool_core.hpp"

namespace brood::detail {

struct JobProcessCommand {
  std::string program;
  std::vector<std::string> args;
  Env env;
  bool takes_batches = false;
};

JobProcessCommand own_program_command(void (*init)());
JobProcessCommand node_command(std::string_view script);

/// The process of one of a pool's workers, and each that replaces it.
class JobProcess {
 public:
  JobProcess(PoolCore& pool, const JobProcessCommand& command) noexcept : pool_(&pool), command_(&command) {}

  static Value request_for(Job& job);
  /// Gives the job its result or its error.
  static void settle(Job& job, const Value& request, const Value& reply) noexcept;

  /// So that the next job need not wait for it. If it fails, that job tries again and gets the error.
  void start_ahead();
  [[nodiscard]] bool is_set_up() const noexcept { return set_ups_done_ == pool_->set_ups.size(); }
  /// Whether it is alive, idle and set up.
  Task<bool> is_ready();
  /// Makes it so, or throws why not.
  Task<> get_ready();

  void send(const Value& request);
  /// Only if the command `takes_batches`. It has its `calls`, and gets its `first` here.
  void send_batch(Value& batch);
  /// How many of the last batch have begun. No more will.
  std::size_t revoke_batch();
  /// After passing on any progress. Nothing if the process has gone.
  Task<std::optional<Value>> next_reply(JobContext* context = nullptr);
  Task<Error> explain_death();

  /// Kills it if it was asked for something and has not answered, since it cannot be given another job.
  Task<> discard_if_in_doubt();
  Task<> stop();

 private:
  void start();
  Task<ExitStatus> discard();
  Task<> expect_success(std::string_view what);

  PoolCore* pool_;
  const JobProcessCommand* command_;
  ChildProcess child_;
  std::optional<BatchClaims> claims_;
  std::uint64_t first_of_batch_ = 0;
  std::size_t batch_size_ = 0;
  std::size_t set_ups_done_ = 0;
  /// How many replies it owes, its greeting included.
  std::size_t owed_ = 0;
  bool has_greeted_ = false;
};

}  // namespace brood::detail
