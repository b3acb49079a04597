#include <cstdio>

#include <brood/pool/named_job.hpp>
#include <brood/pool/pool.hpp>
#include <brood/process/parent.hpp>

#include "pool/error_transport.hpp"
#include "pool/job_process.hpp"

namespace brood {
namespace {

/// A job in a process of its own is never asked to stop: it is killed.
class ProcessContext final : public JobContext {
 public:
  [[nodiscard]] bool stop_requested() const override { return false; }
  [[nodiscard]] std::stop_token stop_token() override { return {}; }
  void progress(Value value) override { parent_channel().send(value); }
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

Task<> serve_jobs(std::string init) {
  co_await answer(init, Array(), "ready");
  while (auto message = co_await parent_channel().receive()) {
    auto& request = message->value.get<Object>();
    co_await answer(request["name"].get<std::string>(), std::move(request["args"].get<Array>()), "result");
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
