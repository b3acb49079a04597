#pragma once

#include <brood/batch/each.hpp>

#include "batch/command_template.hpp"
#include "batch/spool.hpp"

namespace brood::detail {

struct BatchJob {
  [[nodiscard]] std::size_t weight() const noexcept {
    return sizeof *this + 2 * report.input.size() + inputs.size() * sizeof(Input) + out.weight() + err.weight();
  }

  batch::JobReport report;
  std::vector<Input> inputs{};
  /// Among the jobs of this run, from 0.
  std::uint64_t turn = 0;
  /// From 1. No other job that runs has the same.
  unsigned slot = 0;
  Spool out{};
  Spool err{};
};

/// Runs jobs to their last attempt.
class JobRunner {
 public:
  JobRunner(const CommandTemplate& command, const batch::EachOptions& options)
      : command_(&command), options_(&options) {}

  Task<> run(BatchJob& job);

 private:
  /// Gives the failure, if there is one.
  Task<std::string> attempt(BatchJob& job, JobValues values);
  Task<ChildProcess> launch(std::vector<std::string> words);

  const std::string& path_of(const std::string& program);

  const CommandTemplate* command_;
  const batch::EachOptions* options_;
  Env env_ = Env::current();
  /// Its name and its path.
  std::pair<std::string, std::string> last_program_;
  unsigned running_ = 0;
  Condition one_ended_;
};

}  // namespace brood::detail
