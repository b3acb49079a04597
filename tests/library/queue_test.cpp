#include "redis_server.hpp"

namespace brood::test {
namespace {

std::atomic<int> queue_runs = 0;
std::atomic<bool> queue_gate_is_open = false;

int queued_square(int number) { return number * number; }
BROOD_JOB(queued_square);

int queued_failure(int times) {
  if (++queue_runs <= times) throw std::out_of_range("not yet");
  return queue_runs;
}
BROOD_JOB(queued_failure);

int queued_wait() {
  const int run = ++queue_runs;
  queue_gate_is_open.wait(false);
  return run;
}
BROOD_JOB(queued_wait);

void open_queue_gate() {
  queue_gate_is_open = true;
  queue_gate_is_open.notify_all();
}

struct QueueSite {
  QueueSite() {
    queue_runs = 0;
    queue_gate_is_open = false;
  }

  RedisServer redis;
  Queue queue{"work", {.url = redis.url, .timeout = 20s}};
  Pool pool{{.size = 2}};
};

ASYNC_TEST(Queue, RunsJobsThatCameBeforeAnyConsumer) {
  QueueSite site;
  co_await site.redis.start();
  site.queue.run(queued_square, 1).cancel();
  site.queue.call("queued_square", 1).cancel();
  site.queue.consume(default_pool()).cancel();
  site.queue.failed().cancel();
  site.queue.discard("1-1").cancel();
  auto results = all(site.queue.run(queued_square, 7), site.queue.call("queued_square", 8));
  std::stop_source stop;
  const auto token = stop.get_token();
  const auto consuming = site.queue.consume(site.pool, {.signal = token});
  EXPECT_EQ(co_await results, std::make_tuple(49, Value(64)));
  stop.request_stop();
  co_await consuming;
}

ASYNC_TEST(Queue, TriesAgainAndThenSetsAJobAsideWithItsError) {
  QueueSite site;
  co_await site.redis.start();
  const auto consuming = site.queue.consume(site.pool);
  EXPECT_EQ(co_await site.queue.run(queued_failure, 2), 3);
  EXPECT_THROW(co_await site.queue.run(queued_failure, 100), std::out_of_range);
  EXPECT_EQ(queue_runs, 6);

  const auto failed = co_await site.queue.failed();
  EXPECT_EQ(failed.size(), 1U);
  const auto& job = failed.at(0);
  EXPECT_EQ(std::tie(job.name, job.args.at(0), job.error, job.attempts),
            std::make_tuple("queued_failure", Value(100), "not yet", 3));
  EXPECT_TRUE(co_await site.queue.discard(job.id));
  EXPECT_FALSE(co_await site.queue.discard(job.id));
}

ASYNC_TEST(Queue, DoesNotMistakeALongJobForADeadOne) {
  QueueSite site;
  co_await site.redis.start();
  const auto first = site.queue.consume(site.pool, {.dead_after = 1s});
  const auto second = site.queue.consume(site.pool, {.dead_after = 1s});
  const auto result = site.queue.run(queued_wait);
  co_await sleep(2s);  // Time passing is what is tested.
  open_queue_gate();
  EXPECT_EQ(co_await result, 1);
  EXPECT_EQ(queue_runs, 1);
}

ASYNC_TEST(Queue, TakesOverFromAConsumerThatHasGoneButNotForEver) {
  QueueSite site;
  co_await site.redis.start();
  auto result = site.queue.run(queued_wait);
  for (int attempt = 1; attempt <= 2; ++attempt) {
    const auto consuming = site.queue.consume(site.pool, {.concurrency = 1, .attempts = 2, .dead_after = 50ms});
    while (queue_runs < attempt) co_await sleep(1ms);
  }
  const auto consuming = site.queue.consume(site.pool, {.attempts = 2, .dead_after = 50ms});
  EXPECT_THAT((co_await failure_of(std::move(result))).what(), HasSubstr("its consumer died"));
  open_queue_gate();
}

ASYNC_TEST(Queue, CompletesABatchAlthoughAConsumerIsKilledAndRedisForgetsEverything) {
  QueueSite site;
  co_await site.redis.start();
  const auto start_consumer = [&] {
    return spawn(fixture("store_user"), {"consume", site.redis.url}, {.kill_tree = true});
  };
  const auto doomed = start_consumer();
  const auto survivor = start_consumer();
  const Queue queue("work", {.url = site.redis.url, .app = "shop", .timeout = 20s});
  std::vector<Task<Value>> results;
  results.reserve(200);
  for (int number = 0; number < 200; ++number) results.push_back(queue.call("slow_double", number));

  co_await doomed.out().read();
  co_await survivor.out().read();
  doomed.kill(SIGKILL);
  co_await site.redis.kill();
  co_await site.redis.start();
  for (std::size_t number = 0; number < results.size(); ++number) EXPECT_EQ(co_await results[number], number * 2);
}

ASYNC_TEST(Queue, SaysThatItNeedsRedis) {
  EXPECT_THAT(thrown_by([] { Queue("work", {.url = "disk"}); }).what(), HasSubstr("redis://"));
  const RedisServer never_started;
  const Queue queue("work", {.url = never_started.url, .timeout = 50ms});
  const Pool pool({.size = 1});
  EXPECT_EQ((co_await failure_of(queue.call("job"))).code(), std::errc::timed_out);
  EXPECT_EQ((co_await failure_of(queue.consume(pool))).code(), std::errc::timed_out);
}

}  // namespace
}  // namespace brood::test
