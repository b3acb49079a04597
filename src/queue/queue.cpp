#include <brood/queue/queue.hpp>

#include "queue/consumer.hpp"
#include "queue/submitter.hpp"
#include "store/stored_value.hpp"

namespace brood {

Queue::Queue(std::string_view name, const StoreOptions& options) {
  const auto config = detail::StoreConfig::of(options);
  if (!config->redis) {
    throw Error(std::errc::not_supported, "open the queue", name,
                "a queue needs a redis:// store; on one machine, use a Pool");
  }
  submitter_ = std::make_shared<detail::Submitter>(config, name);
}

Task<Value> Queue::submit(detail::JobCall call) const { return detail::Submitter::submit(submitter_, std::move(call)); }

Task<> Queue::consume(const Pool& pool, ConsumeOptions options) const {
  detail::Consumer consumer(*submitter_->config, submitter_->keys, pool, options);
  const auto running = consumer.run(options.signal ? *options.signal : std::stop_token());
  co_await running;
}

Task<std::vector<FailedJob>> Queue::failed() const {
  const auto queue = submitter_;
  const auto entries = co_await queue->commands.command("XRANGE", queue->keys.failed, "-", "+");
  std::vector<FailedJob> jobs;
  for (const auto& each : entries.get<Array>()) {
    const detail::StreamEntry entry{&each};
    const auto call = detail::from_stored(entry.field(0));
    jobs.push_back({entry.id(), call[0].as<std::string>(), call[1].get<Array>(), entry.field(1),
                    detail::from_stored(entry.field(2)).as<int>()});
  }
  co_return jobs;
}

Task<bool> Queue::discard(std::string_view id) const {
  const auto queue = submitter_;
  const auto deleted = co_await queue->commands.command("XDEL", queue->keys.failed, id);
  co_return deleted == 1;
}

}  // namespace brood
