#include <brood/queue/queue.hpp>

#include "queue/consumer.hpp"
#include "queue/submitter.hpp"
#include "store/stored_value.hpp"

namespace brood {

namespace {

Task<detail::Outcome> run_in_pool(const Pool& pool, JobOptions options, std::string job) {
  auto call = detail::from_stored(std::move(job));
  auto result =
      co_await pool.call_with(&options, call[0].as<std::string>(), std::move(call.get<Array>().at(1).get<Array>()));
  co_return detail::Outcome::of(std::move(result));
}

}  // namespace

Queue::Queue(std::string_view name, const StoreOptions& options)
    : submitter_(std::make_shared<detail::Submitter>(name, options)) {}

Task<Value> Queue::submit(detail::JobCall call) const {
  auto job = *detail::to_stored(Array{call.name, std::move(call.args)});
  auto outcome = detail::from_stored(co_await detail::Submitter::submit(submitter_, std::move(job)));
  if (!outcome["error"].is_nullish()) detail::rethrow_transported(outcome["error"], call.name);
  co_return std::move(outcome.get<Object>()["value"]);
}

Task<> Queue::consume(const Pool& pool, ConsumeOptions options) const {
  if (options.concurrency == 0) options.concurrency = std::max(pool.size(), 1U);
  const auto runner = [&](std::string job) { return run_in_pool(pool, {.timeout = options.timeout}, std::move(job)); };
  detail::Consumer consumer(submitter_->config, submitter_->name, runner, options);
  const auto running = consumer.run(options.signal ? *options.signal : std::stop_token());
  co_await running;
}

Task<std::vector<FailedJob>> Queue::failed() const {
  const auto queue = submitter_;
  const auto entries = co_await queue->broker->failed();
  std::vector<FailedJob> jobs;
  for (const auto& entry : entries) {
    const auto call = detail::from_stored(entry.job);
    jobs.push_back({entry.id, call[0].as<std::string>(), call[1].get<Array>(), entry.error, entry.attempts});
  }
  co_return jobs;
}

Task<bool> Queue::discard(std::string_view id) const {
  const auto queue = submitter_;
  co_return co_await queue->broker->discard(std::string(id));
}

}  // namespace brood
