#include <fmt/core.h>

#include "queue/queue_key.hpp"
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
  explicit QueueSite(const StoreOptions& options) : queue("work", options) {
    queue_runs = 0;
    queue_gate_is_open = false;
  }

  Queue queue;
  Pool pool{{.size = 2}};
};

BACK_END_TEST(Queue, RunsJobsThatCameBeforeAnyConsumer) {
  const QueueSite site(options);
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

BACK_END_TEST(Queue, TriesAgainAndThenSetsAJobAsideWithItsError) {
  const QueueSite site(options);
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
  EXPECT_THAT(co_await Store(options).list(), testing::IsEmpty());
}

Task<> keep_a_long_job(StoreOptions options) {
  const QueueSite site(options);
  const auto first = site.queue.consume(site.pool, {.dead_after = 3s});
  const auto second = site.queue.consume(site.pool, {.dead_after = 3s});
  const auto result = site.queue.run(queued_wait);
  co_await sleep(4500ms);  // Time passing is what is tested.
  open_queue_gate();
  EXPECT_EQ(co_await result, 1);
  EXPECT_EQ(queue_runs, 1);
}

// Not on disk, where one slow sync could outlast so short a lease.
ASYNC_TEST(QueueInMemory, DoesNotMistakeALongJobForADeadOne) {
  const StoreHome home;
  co_await keep_a_long_job({.url = "memory", .app = "shop"});
}

ASYNC_TEST(QueueOnRedis, DoesNotMistakeALongJobForADeadOne) { co_await on_redis(keep_a_long_job); }

BACK_END_TEST(Queue, TakesOverFromAConsumerThatHasGoneButNotForEver) {
  const QueueSite site(options);
  auto result = site.queue.run(queued_wait);
  for (int attempt = 1; attempt <= 2; ++attempt) {
    const auto consuming = site.queue.consume(site.pool, {.concurrency = 1, .attempts = 2, .dead_after = 50ms});
    while (queue_runs < attempt) co_await sleep(1ms);
  }
  const auto consuming = site.queue.consume(site.pool, {.attempts = 2, .dead_after = 50ms});
  EXPECT_THAT((co_await failure_of(std::move(result))).what(), HasSubstr("its consumer died"));
  open_queue_gate();
}

ASYNC_TEST(RedisQueue, CompletesABatchAlthoughAConsumerIsKilledAndRedisForgetsEverything) {
  RedisServer redis;
  co_await redis.start();
  const auto start_consumer = [&] { return spawn(fixture("store_user"), {"consume", redis.url}, {.kill_tree = true}); };
  const auto doomed = start_consumer();
  const auto survivor = start_consumer();
  const Queue queue("work", {.url = redis.url, .app = "shop", .timeout = 20s});
  std::vector<Task<Value>> results;
  results.reserve(200);
  for (int number = 0; number < 200; ++number) results.push_back(queue.call("slow_double", number));

  // One may start so late that the other has done them all.
  const auto both_at_work = all(doomed.out().read(), survivor.out().read());
  while (both_at_work.pending()) {
    results.push_back(queue.call("slow_double", results.size()));
    co_await sleep(10ms);
  }
  doomed.kill(SIGKILL);
  co_await redis.kill();
  co_await redis.start();
  for (std::size_t number = 0; number < results.size(); ++number) EXPECT_EQ(co_await results[number], number * 2);
}

BACK_END_TEST(Queue, SharesALongBacklogAmongConsumers) {
  const QueueSite site(options);
  std::vector<Task<int>> results(1500);
  for (auto& result : results) result = site.queue.run(queued_failure, 0);
  const auto first = site.queue.consume(site.pool, {.concurrency = 64});
  const auto second = site.queue.consume(site.pool, {.concurrency = 64});
  co_await all(std::move(results));
  EXPECT_EQ(queue_runs, 1500);
}

ASYNC_TEST(Queue, IsEmptiedByAConsumerWhenItHasFilledTheStore) {
  const StoreHome home;
  const QueueSite site({.app = "shop", .max_size = 100'000});
  const std::string filler(30'000, 'x');
  std::vector<Task<Value>> jobs(4);
  for (auto& job : jobs) job = site.queue.call("absent", filler);
  EXPECT_EQ((co_await failure_of(std::move(jobs.back()))).code(), std::errc::no_space_on_device);
  const auto consuming = site.queue.consume(site.pool, {.attempts = 1});
  jobs.pop_back();
  for (auto& job : jobs) EXPECT_THAT((co_await failure_of(std::move(job))).what(), HasSubstr("absent"));
}

TEST(Queue, KeepsItsJobsOnDiskForTheNextProgram) {
  const StoreHome home;
  run([]() -> Task<> {
    const QueueSite site({.app = "shop"});
    site.queue.run(queued_failure, 0).cancel();
    co_await Store({.app = "shop"}).incr("after it");
  });
  run([]() -> Task<> {
    const QueueSite site({.app = "shop"});
    const auto consuming = site.queue.consume(site.pool);
    while (queue_runs == 0) co_await sleep(1ms);
  });
  EXPECT_EQ(queue_runs, 1);
}

// Nothing tells a client that Redis has evicted a key, or that someone has deleted one.
ASYNC_TEST(RedisQueue, AddsAgainAJobThatRedisHasEvicted) {
  RedisServer redis;
  co_await redis.start();
  const QueueSite site({.url = redis.url, .app = "shop", .timeout = 4s});
  const auto result = site.queue.run(queued_square, 9);
  co_await site.queue.failed();
  for (const char* command :
       {"config set maxmemory-policy allkeys-random", "config set maxmemory 1",
        R"(eval 'return redis.call("exists","shop/work/jobs")==0 or {err="kept"}' 0)", "config set maxmemory 0"})
    co_await redis.order(command);
  const auto consuming = site.queue.consume(site.pool);
  EXPECT_EQ(co_await result, 81);
}

ASYNC_TEST(RedisQueue, ReportsAnErrorThatWillNeverPass) {
  for (const auto& [harm, words] :
       std::map<std::string, std::string>{{"set shop/work/jobs text", "WRONGTYPE"},
                                          {"acl setuser default -@stream", "NOPERM|can't run|ACL"},
                                          {"config set requirepass new", "NOAUTH"}}) {
    RedisServer redis;
    co_await redis.start();
    const QueueSite site({.url = redis.url, .app = "shop", .timeout = 4s});
    auto consuming = site.queue.consume(site.pool, {.concurrency = 1});
    auto waiting = site.queue.run(queued_wait);
    while (queue_runs == 0) co_await sleep(1ms);
    const auto both = fmt::format("printf '%s\\n' '{}' 'client kill type normal' | redis-cli -u {}", harm, redis.url);
    co_await exec(both);
    open_queue_gate();
    EXPECT_THAT((co_await failure_of(std::move(waiting))).what(), testing::ContainsRegex(words));
    EXPECT_THAT((co_await failure_of(std::move(consuming))).what(), testing::ContainsRegex(words));
  }
}

ASYNC_TEST(RedisQueue, SaysThatRedisCannotBeReached) {
  const RedisServer never_started;
  const Queue queue("work", {.url = never_started.url, .timeout = 50ms});
  const Pool pool({.size = 1});
  EXPECT_EQ((co_await failure_of(queue.call("job"))).code(), std::errc::timed_out);
  EXPECT_EQ((co_await failure_of(queue.consume(pool))).code(), std::errc::timed_out);
}

TEST(QueueKey, GivesBackAnyNameAndId) {
  check_property([](const std::string& queue, const std::string& id) {
    const auto text = detail::QueueKey{queue + "/1:", "job", id}.to_string();
    const auto key = detail::QueueKey::parse(text).value_or(detail::QueueKey());
    RC_ASSERT(std::string(key.queue) == queue + "/1:");
    RC_ASSERT(std::string(key.kind) == "job");
    RC_ASSERT(std::string(key.id) == id);
    for (std::size_t size = 0; size < text.size() - id.size(); ++size)
      RC_ASSERT(!detail::QueueKey::parse(std::string_view(text).substr(0, size)).has_value());
  });
}

}  // namespace
}  // namespace brood::test
