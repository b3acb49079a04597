#include <cstdio>

#include <brood/base/env.hpp>
#include <brood/pool/named_job.hpp>
#include <brood/pool/pool.hpp>
#include <brood/process/parent.hpp>

#include "pool/error_transport.hpp"
#include "pool/job_protocol.hpp"

namespace brood {
namespace {

/// A job in a process of its own is never asked to stop: it is killed.
class ProcessContext final : public JobContext {
 public:
  [[nodiscard]] bool stop_requested() const override { return false; }
  [[nodiscard]] std::stop_token stop_token() override { return {}; }
  void progress(Value value) override {
    parent_channel().send(Value().set("brood", "progress").set("value", std::move(value)));
  }
  [[nodiscard]] const Pool& pool() const override { return default_pool(); }
};

Task<> answer(std::string name, Array args, std::string_view on_success) {
  ProcessContext context;
  Value reply;
  try {
    if (!name.empty()) reply.set("value", co_await detail::named_function(name).call(context, std::move(args)));
    (void)std::fflush(nullptr);  // A pool may kill this process as soon as it has the answer.
    parent_channel().send(reply.set("brood", on_success));
  } catch (...) {
    parent_channel().send(Object{{"brood", "error"}, {"error", detail::transport_error(std::current_exception())}});
  }
}

Task<> answer(Value& request) {
  return answer(std::move(request["name"].get<std::string>()), std::move(request["args"].get<Array>()), "result");
}

Task<> answer_batch(Value& batch, const detail::BatchClaims& claims) {
  const auto first = batch["first"].as<std::uint64_t>();
  auto& calls = batch["calls"].get<Array>();
  for (std::size_t index = 0; index < calls.size() && (index == 0 || claims.claim(first + index)); ++index) {
    co_await answer(calls[index]);
    // The next job must not delay this answer, nor lose it in a crash.
    co_await parent_channel().drained();
  }
}

Task<> serve_jobs(std::string init) {
  std::optional<detail::BatchClaims> claims;
  co_await answer(init, Array(), "ready");
  while (auto message = co_await parent_channel().receive()) {
    const bool is_batch = message->value["calls"].is<Array>();
    if (is_batch && !claims) claims.emplace(Fd(detail::BatchClaims::descriptor).get());
    const auto answering = is_batch ? answer_batch(message->value, *claims) : answer(message->value);
    co_await answering;
  }
}

}  // namespace

bool is_pool_worker() { return get_env(detail::pool_worker_variable) && has_parent_channel(); }

int serve_pool() {
  auto init = get_env(detail::pool_worker_variable).value_or("");
  unset_env(detail::pool_worker_variable);  // The jobs' own children are not pool workers.
  try {
    run([&] { return serve_jobs(std::move(init)); });
  } catch (const Error& error) {
    if (error.code() != std::errc::broken_pipe) throw;  // Otherwise the pool has just closed.
  }
  return 0;
}

}  // namespace brood
