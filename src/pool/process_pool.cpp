#include "pool/process_pool.hpp"

#include <future>

#include "pool/feeder.hpp"

namespace brood::detail {
namespace {

Task<> feed_process(PoolWorker& worker, const JobProcessCommand& command, std::deque<TakenJob>& taken_back) {
  Feeder feeder(worker, command, taken_back);
  co_await feeder.serve();
  worker.pool().on_worker_left(worker);
}

Task<> feed_processes(PoolCore& pool, const JobProcessCommand& command) {
  const KeepAlive until_closed(true);
  const auto has_news = [&] { return pool.has_newcomers() || pool.is_closed(); };
  std::deque<TakenJob> taken_back;
  TaskGroup feeders;
  for (bool is_closed = false; !is_closed;) {
    co_await pool.membership.until(has_news, false);
    is_closed = pool.is_closed();
    for (auto* worker : pool.take_newcomers()) feeders.add(feed_process(*worker, command, taken_back));
  }
  co_await feeders.wait();
}

}  // namespace

std::shared_ptr<PoolCore> make_process_pool(std::size_t max_queue, JobProcessCommand command) {
  auto pool = std::make_shared<PoolCore>(max_queue);
  std::promise<void> has_loop;
  auto started = has_loop.get_future();
  pool->add_thread([core = pool.get(), command = std::move(command), has_loop = std::move(has_loop)]() mutable {
    std::optional<Loop> loop;
    try {
      loop.emplace();
    } catch (...) {
      has_loop.set_exception(std::current_exception());
      return;
    }
    has_loop.set_value();
    loop->run([&] { return feed_processes(*core, command); });
  });
  try {
    started.get();
  } catch (...) {
    pool->join_blocking();
    throw;
  }
  return pool;
}

}  // namespace brood::detail
