#include "pool/job_process.hpp"

#include <unistd.h>

#include <filesystem>

#include <brood/pool/named_job.hpp>

#include "pool/error_transport.hpp"

namespace brood::detail {

JobProcessCommand own_program_command(void (*init)()) {
  if (is_pool_worker()) {
    throw Error(std::errc::invalid_argument, "start", "a pool of processes",
                "begin main with `if (brood::is_pool_worker()) return brood::serve_pool();`");
  }
  JobProcessCommand command{.program = "/proc/self/exe", .args = {}, .env = Env::current(), .takes_batches = true};
  command.env.set(pool_worker_variable, init != nullptr ? named_function(init).name : "");
  return command;
}

JobProcessCommand node_command(std::string_view script) {
  const std::string path = std::filesystem::absolute(script);
  if (access(path.c_str(), R_OK) != 0) throw last_error("start a pool for", script);
  return {.program = "node", .args = {"--eval", std::string(node_pool_worker_source), path}, .env = Env::current()};
}

Value JobProcess::request_for(Job& job) {
  auto [name, args] = job.as_call();
  Value request;
  request.emplace<Object>().reserve(2);
  request.set("name", std::move(name)).set("args", std::move(args));
  return request;
}

void JobProcess::settle(Job& job, const Value& request, const Value& reply) noexcept {
  try {
    if (reply["brood"] == "error") rethrow_transported(reply["error"], request["name"].get<std::string>());
    job.set_result(reply["value"]);
  } catch (...) {
    job.error = std::current_exception();
  }
}

void JobProcess::start() {
  ProcessOptions options{.env = command_->env,
                         .kill_tree = true,
                         .serialization = Serialization::advanced,
                         .stdio = {Stdio::ignore, Stdio::inherit, Stdio::inherit, Stdio::ipc}};
  const auto shared = command_->takes_batches ? BatchClaims::create() : Fd();
  if (shared) {
    claims_.emplace(shared.get());
    options.stdio[BatchClaims::descriptor] = shared.get();
  }
  child_ = spawn(command_->program, command_->args, options);
  has_greeted_ = false;
  set_ups_done_ = owed_ = 0;
}

void JobProcess::start_ahead() {
  try {
    if (!child_) start();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

Task<bool> JobProcess::is_ready() {
  if (!child_ || !has_greeted_) co_return false;
  // A whole turn, so that the loop notices a process that died while it was idle.
  co_await immediate();
  co_await immediate();
  if (child_.connected() && !child_.status()) co_return is_set_up();
  co_await discard();
  co_return false;
}

Task<> JobProcess::get_ready() {
  const bool was_ready = co_await is_ready();
  if (was_ready) co_return;
  if (!child_) start();
  if (!has_greeted_) {
    owed_ = 1;
    co_await expect_success("a pool's init");
    has_greeted_ = true;
  }
  for (; set_ups_done_ < pool_->set_ups.size(); ++set_ups_done_) {
    const auto job = pool_->set_ups.make_job(set_ups_done_);
    if (!job) continue;
    send(request_for(*job));
    co_await expect_success("a pool's set-up");
  }
}

Task<> JobProcess::expect_success(std::string_view what) {
  const auto reply = co_await next_reply();
  if (!reply) {
    const auto error = co_await explain_death();
    throw Error(error);
  }
  if ((*reply)["brood"] != "error") co_return;
  if (!has_greeted_) owed_ = 1;  // It will never be ready.
  rethrow_transported((*reply)["error"], what);
}

void JobProcess::send(const Value& request) {
  try {
    child_.send(request);
  } catch (const Error& error) {
    if (error.code() != std::errc::broken_pipe) throw;
  }
  owed_ = 1;
}

void JobProcess::send_batch(Value& batch) {
  first_of_batch_ += batch_size_ + 1;
  batch_size_ = batch["calls"].get<Array>().size();
  claims_->offer(first_of_batch_);
  send(batch.set("first", first_of_batch_));
  owed_ = batch_size_;
}

std::size_t JobProcess::revoke_batch() {
  const auto begun = std::clamp<std::size_t>(claims_->revoke() - first_of_batch_, 1, batch_size_);
  owed_ -= batch_size_ - begun;
  return begun;
}

Task<std::optional<Value>> JobProcess::next_reply(JobContext* context) {
  while (auto message = co_await child_.receive()) {
    const auto& kind = std::as_const(message->value)["brood"];
    if (kind == "result" || kind == "error" || kind == "ready") {
      --owed_;
      co_return std::move(message->value);
    }
    if (context != nullptr) context->progress(std::move(kind == "progress" ? message->value["value"] : message->value));
  }
  co_return std::nullopt;
}

Task<ExitStatus> JobProcess::discard() {
  const auto child = std::exchange(child_, {});
  owed_ = 0;
  pool_->count_lost_worker();
  child.kill(SIGKILL);
  co_return co_await child.wait();
}

Task<> JobProcess::discard_if_in_doubt() {
  if (owed_ > 0) co_await discard();
}

Task<Error> JobProcess::explain_death() {
  // Its channel closes a moment before its status can be had.
  co_await within(child_.wait(), std::chrono::seconds(1));
  const auto status = co_await discard();
  co_return Error(std::errc::no_child_process, "run", "a job",
                  "its process " + status.to_string() + (has_greeted_ ? "" : " before it was ready"));
}

Task<> JobProcess::stop() {
  if (!child_) co_return;
  child_.disconnect();
  if (has_greeted_) co_await within(child_.wait(), std::chrono::seconds(1));
  co_await child_.stop();
}

}  // namespace brood::detail
