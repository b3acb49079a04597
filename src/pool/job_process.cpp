#include "pool/job_process.hpp"

#include <unistd.h>

#include <filesystem>

#include <brood/core/stop.hpp>
#include <brood/pool/named_job.hpp>
#include <brood/process/child_process.hpp>

#include "pool/error_transport.hpp"
#include "pool/pool_core.hpp"

namespace brood::detail {
namespace {

class JobProcess {
 public:
  JobProcess(PoolWorker& worker, const JobProcessCommand& command) noexcept : worker_(&worker), command_(&command) {}

  Task<> serve() {
    start_ahead();
    // Waiting for a job blocks this loop, which has nothing else to do meanwhile.
    while (Job* job = worker_->next_job()) {
      {
        RunningJob context = worker_->context_for(*job);
        try {
          const auto token = context.stop_token();
          co_await race(run_with_retries(context), fail_when_stopped(token));
        } catch (...) {
          job->error = std::current_exception();
        }
        context.end();
      }
      if (in_doubt_) co_await discard();
      worker_->finish(*job);
      if (!child_ && !worker_->pool().is_closed()) start_ahead();
    }
    if (!child_) co_return;
    child_.disconnect();
    if (ready_) co_await within(child_.wait(), std::chrono::seconds(1));
    co_await child_.stop();
  }

 private:
  void start() {
    ready_ = false;
    child_ = spawn(command_->program, command_->args,
                   {.env = command_->env,
                    .kill_tree = true,
                    .serialization = Serialization::advanced,
                    .stdio = {Stdio::ignore, Stdio::inherit, Stdio::inherit, Stdio::ipc}});
  }

  /// So that the next job need not wait for it. If it fails, that job tries again and gets the error.
  void start_ahead() {
    try {
      start();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  Task<ExitStatus> discard() {
    const auto child = std::exchange(child_, {});
    in_doubt_ = false;
    worker_->pool().count_lost_worker();
    child.kill(SIGKILL);
    co_return co_await child.wait();
  }

  /// The next reply, after passing on any progress. Nothing if the process has gone.
  Task<std::optional<Value>> next_reply(JobContext& context) {
    while (auto message = co_await child_.receive()) {
      if (message->value["brood"].is<std::string>()) co_return std::move(message->value);
      if (ready_) context.progress(std::move(message->value));
    }
    co_return std::nullopt;
  }

  Task<Error> explain_death() {
    // Its channel closes a moment before its status can be had.
    co_await within(child_.wait(), std::chrono::seconds(1));
    const auto status = co_await discard();
    co_return Error(std::errc::no_child_process, "run", "a job",
                    "its process " + status.to_string() + (ready_ ? "" : " before it was ready"));
  }

  Task<> get_ready(JobContext& context) {
    if (child_ && ready_) {
      // A whole turn, so that the loop notices a process that died while it was idle.
      co_await immediate();
      co_await immediate();
      if (child_.connected() && !child_.status()) co_return;
      co_await discard();
    }
    if (!child_) start();
    in_doubt_ = true;
    const auto greeting = co_await next_reply(context);
    if (!greeting) {
      const auto error = co_await explain_death();
      throw Error(error);
    }
    if ((*greeting)["brood"] == "error") rethrow_transported((*greeting)["error"], "a pool's init");
    ready_ = true;
    in_doubt_ = false;
  }

  Task<> run_with_retries(RunningJob& context) {
    auto& job = context.job();
    auto [name, args] = job.as_call();
    Value request;
    request.set("name", name).set("args", std::move(args));
    for (int retries = job.extras ? job.extras->options.retries : 0;; --retries) {
      co_await get_ready(context);
      context.begin();
      try {
        child_.send(request);
      } catch (const Error& error) {
        if (error.code() != std::errc::broken_pipe) throw;
      }
      in_doubt_ = true;
      if (const auto reply = co_await next_reply(context)) {
        in_doubt_ = false;
        if ((*reply)["brood"] == "error") rethrow_transported((*reply)["error"], name);
        job.set_result((*reply)["value"]);
        co_return;
      }
      const auto error = co_await explain_death();
      if (retries <= 0) throw Error(error);
    }
  }

  PoolWorker* worker_;
  const JobProcessCommand* command_;
  ChildProcess child_;
  bool ready_ = false;
  /// The process has been asked for something and has not answered, so it cannot be given another job.
  bool in_doubt_ = false;
};

}  // namespace

JobProcessCommand own_program_command(void (*init)()) {
  if (is_pool_worker()) {
    throw Error(std::errc::invalid_argument, "start", "a pool of processes",
                "begin main with `if (brood::is_pool_worker()) return brood::serve_pool();`");
  }
  JobProcessCommand command{.program = "/proc/self/exe", .args = {}, .env = Env::current()};
  command.env.set(pool_worker_variable, init != nullptr ? named_function(init).name : "");
  return command;
}

JobProcessCommand node_command(std::string_view script) {
  const std::string path = std::filesystem::absolute(script);
  if (access(path.c_str(), R_OK) != 0) throw last_error("start a pool for", script);
  return {.program = "node", .args = {"--eval", std::string(node_pool_worker_source), path}, .env = Env::current()};
}

void run_jobs_in_process(PoolWorker& worker, const JobProcessCommand& command) {
  try {
    run([&]() -> Task<> {
      JobProcess process(worker, command);
      co_await process.serve();
    });
  } catch (...) {
    // Without a loop there is no process, but every job must still be settled.
    const auto refusal = std::current_exception();
    while (Job* job = worker.next_job()) {
      worker.run_here(*job, refusal);
      worker.finish(*job);
    }
  }
}

}  // namespace brood::detail
