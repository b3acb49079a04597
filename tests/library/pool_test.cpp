#include <unistd.h>

#include <latch>
#include <numeric>
#include <set>

#include "support.hpp"

namespace brood::test {
namespace {

/// Lets a test hold jobs where it wants them.
struct Gate {
  std::atomic<int> entered = 0;
  std::atomic<bool> open = false;

  Task<> until_entered(int count) const {
    while (entered < count) co_await sleep(1ms);
  }
  void release() {
    open = true;
    open.notify_all();
  }
};

void pass(const std::shared_ptr<Gate>& gate) {
  ++gate->entered;
  gate->open.wait(false);
}

void run_until_stopped(JobContext& context, const std::shared_ptr<Gate>& gate) {
  ++gate->entered;
  while (!context.stop_requested()) std::this_thread::yield();
  ++gate->entered;
}

thread_local bool initialized = false;
void initialize() { initialized = true; }
void fail_to_initialize() { throw std::runtime_error("no licence"); }
bool is_initialized() { return initialized; }
int square(int number) { return number * number; }
std::string shout(const std::string& text) { return text + "!"; }
int own_pid() { return getpid(); }
void refuse(bool as_brood) {
  as_brood ? throw Error(std::errc::permission_denied, "open", "the vault") : throw std::out_of_range("too far");
}

Task<int> count_up(JobContext& context, int to) {
  for (int step = 1; step <= to; ++step) {
    co_await immediate();
    context.progress(step);
  }
  co_return to;
}

void hang_for_ever() {
  while (true) pause();
}

int crash_unless_marked(const std::string& mark) {
  if (std::filesystem::exists(mark)) return 1;
  write_file_sync(mark, "");
  return raise(SIGKILL);
}

BROOD_JOB(initialize);
BROOD_JOB(fail_to_initialize);
BROOD_JOB(is_initialized);
BROOD_JOB(square);
BROOD_JOB(shout);
BROOD_JOB(own_pid);
BROOD_JOB(refuse);
BROOD_JOB(count_up);
BROOD_JOB(hang_for_ever);
BROOD_JOB(crash_unless_marked);

std::vector<Pool> both_kinds(const PoolOptions& options) {
  std::vector<Pool> pools;
  pools.emplace_back(options);
  pools.push_back(Pool::of_processes(options));
  return pools;
}

ASYNC_TEST(AnyPool, GivesResultsAndTheOriginalErrors) {
  for (const auto& pool : both_kinds({.size = 2})) {
    EXPECT_EQ(co_await pool.run(shout, "hey"), "hey!");
    EXPECT_EQ(co_await pool.call("square", 7), 49);
    EXPECT_STREQ((co_await failure_of(pool.run(refuse, true))).what(), "open the vault: Permission denied (EACCES)");
    EXPECT_THAT((co_await failure_of(pool.call("absent"))).what(), HasSubstr("BROOD_JOB"));
    EXPECT_THAT((co_await failure_of(pool.call("square"))).what(), HasSubstr("takes 1 arguments"));
    std::string what;
    try {
      co_await pool.run(refuse, false);
    } catch (const std::out_of_range& error) {
      what = error.what();
    }
    EXPECT_EQ(what, "too far");
    co_await pool.close();
    EXPECT_EQ(pool.stats().completed, 2);
    EXPECT_EQ(pool.stats().failed, 4);
  }
}

ASYNC_TEST(AnyPool, MapsInOrderThroughASmallQueue) {
  std::vector<int> numbers(1000);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const auto& pool : both_kinds({.size = 3, .max_queue = 4})) {
    const auto squares = co_await pool.map(numbers, square);
    EXPECT_TRUE(std::ranges::equal(squares, numbers, {}, {}, square));
    co_await pool.close();
  }
}

ASYNC_TEST(AnyPool, ReportsProgressBeforeTheResult) {
  for (const auto& pool : both_kinds({.size = 1})) {
    Event<Value> progress;
    Array steps;
    progress.on([&](const Value& step) { steps.push_back(step); });
    EXPECT_EQ(co_await pool.run({.timeout = 1h, .progress = &progress}, count_up, 3), 3);
    EXPECT_THAT(steps, ElementsAre(1, 2, 3));
    co_await pool.close();
  }
}

ASYNC_TEST(AnyPool, RunsItsInitInEveryWorkerEvenAfterResizing) {
  for (const auto& pool : both_kinds({.size = 1, .init = initialize})) {
    pool.resize(3);
    EXPECT_THAT(co_await pool.run_on_all(is_initialized), ElementsAre(true, true, true));
    pool.resize(2);
    EXPECT_EQ((co_await pool.run_on_all(is_initialized)).size(), 2);
    co_await pool.close();
  }
  for (const auto& pool : both_kinds({.size = 1, .init = fail_to_initialize})) {
    std::string what;
    try {
      co_await pool.run(square, 1);
    } catch (const std::runtime_error& error) {
      what = error.what();
    }
    EXPECT_EQ(what, "no licence");
    co_await pool.close();
  }
}

ASYNC_TEST(AnyPool, CloseRunsEveryJobThatItWasGivenAndTakesNoMore) {
  for (const auto& pool : both_kinds({.size = 2, .max_queue = 8})) {
    std::vector<Task<int>> jobs;
    while (jobs.size() < 100) jobs.push_back(pool.run(square, 2));
    co_await pool.close();
    EXPECT_THAT(co_await all(std::move(jobs)), testing::Each(4));
    EXPECT_EQ((co_await failure_of(pool.run(square, 2))).code(), std::errc::operation_canceled);
  }
}

ASYNC_TEST(ThreadPool, ALongJobHoldsUpNoOther) {
  const Pool pool({.size = 2});
  const auto gate = std::make_shared<Gate>();
  const auto held = pool.run(pass, gate);
  EXPECT_EQ((co_await pool.map(std::vector(1000, 3), square)).back(), 9);
  EXPECT_TRUE(held.pending());
  gate->release();
  co_await held;
}

ASYNC_TEST(ThreadPool, AResultComesBackThoughABacklogStandsStillBehindIt) {
  const Pool pool({.size = 1});
  for (int round = 0; round < 20; ++round) {
    const auto first = std::make_shared<Gate>();
    const auto rest = std::make_shared<Gate>();
    const auto opener = pool.run(square, 2);
    const auto early = pool.run(pass, first);
    TaskGroup backlog;
    for (int count = 0; count < 100; ++count) backlog.add(pool.run(pass, rest));
    co_await opener;
    first->release();
    co_await early;
    EXPECT_LE(rest->entered, 1);
    rest->release();
    co_await backlog.wait();
  }
}

ASYNC_TEST(ThreadPool, AJobAfterAStreamOfThemStartsThoughTheLoopThenBlocks) {
  const Pool pool({.size = 2});
  for (int round = 0; round < 20; ++round) {
    co_await pool.map(std::vector(1000, 3), square);
    const auto gate = std::make_shared<Gate>();
    const auto opening = pool.run([](const std::shared_ptr<Gate>& closed) { closed->release(); }, gate);
    pass(gate);
    co_await opening;
    EXPECT_EQ(pool.stats().queued, 0);
  }
}

ASYNC_TEST(ThreadPool, EveryWorkerTakesAJobAndFileIoGoesOn) {
  const Pool pool({.size = 8});
  const auto gate = std::make_shared<Gate>();
  TaskGroup jobs;
  for (int count = 0; count < 10; ++count) jobs.add(pool.run(pass, gate));
  co_await gate->until_entered(8);
  EXPECT_EQ(pool.stats().busy, 8);
  EXPECT_EQ(pool.stats().queued, 2);
  EXPECT_FALSE((co_await read_file("/proc/self/status")).empty());
  gate->release();
  co_await jobs.wait();
}

ASYNC_TEST(ThreadPool, ASubmitterCanWaitForRoom) {
  const Pool pool({.size = 1, .max_queue = 1});
  const auto gate = std::make_shared<Gate>();
  const auto running = pool.run(pass, gate);
  co_await gate->until_entered(1);
  const auto queued = pool.run(square, 1);
  pool.run(square, 2).cancel();
  const auto room = pool.room();
  co_await immediate();
  EXPECT_TRUE(room.pending());
  gate->release();
  co_await room;
}

ASYNC_TEST(ThreadPool, CancellingDropsAQueuedJobAndStopsARunningOne) {
  const Pool pool({.size = 1});
  const auto gate = std::make_shared<Gate>();
  auto running = pool.run(run_until_stopped, gate);
  auto queued = pool.run(pass, gate);
  co_await gate->until_entered(1);
  queued.cancel();
  running.cancel();
  co_await pool.run(square, 1);
  EXPECT_EQ(gate->entered, 2);

  auto waiting = pool.run(
      [](JobContext& context, const std::shared_ptr<Gate>& at) -> Task<> {
        ++at->entered;
        const auto token = context.stop_token();
        co_await stopped(token);
      },
      gate);
  co_await gate->until_entered(3);
  waiting.cancel();
  co_await pool.close();
}

ASYNC_TEST(ThreadPool, ATimeoutCountsFromTheJobsStart) {
  const Pool pool({.size = 1});
  const auto gate = std::make_shared<Gate>();
  const auto ahead = pool.run(pass, gate);
  const auto stuck = std::make_shared<Gate>();
  auto limited = pool.run({.timeout = 1ms}, pass, stuck);
  co_await sleep(10ms);
  EXPECT_TRUE(limited.pending());
  gate->release();
  EXPECT_EQ((co_await failure_of(std::move(limited))).code(), std::errc::timed_out);
  stuck->release();
}

ASYNC_TEST(ThreadPool, TerminateSettlesEveryJob) {
  const Pool pool({.size = 1, .max_queue = 1});
  const auto gate = std::make_shared<Gate>();
  const auto running = pool.run(run_until_stopped, gate);
  co_await gate->until_entered(1);
  auto queued = pool.run({.timeout = 1h}, square, 1);
  auto waiting = pool.run(square, 1);
  co_await pool.terminate();
  co_await running;
  EXPECT_EQ((co_await failure_of(std::move(queued))).code(), std::errc::operation_canceled);
  EXPECT_EQ((co_await failure_of(std::move(waiting))).code(), std::errc::operation_canceled);
}

Task<int> fibonacci(JobContext& context, int index) {
  if (index < 2) co_return index;
  const auto [left, right] =
      co_await all(context.pool().run(fibonacci, index - 1), context.pool().run(fibonacci, index - 2));
  co_return left + right;
}

ASYNC_TEST(ThreadPool, JobsThatWaitForJobsDoNotDeadlock) {
  for (const unsigned size : {1U, 3U}) {
    const Pool pool({.size = size, .max_queue = 1});
    EXPECT_EQ(co_await pool.run(fibonacci, 10), 55);
    co_await pool.close();
  }
}

ASYNC_TEST(ThreadPool, TakesJobsFromManyThreadsAtOnce) {
  const auto pool = std::make_shared<Pool>(PoolOptions{.size = 3, .max_queue = 16});
  std::vector<Worker<int>> submitters;
  while (submitters.size() < 3) {
    submitters.emplace_back(
        [](const Port<int>&, const std::shared_ptr<Pool>& shared) -> Task<int> {
          const auto squares = co_await shared->map(std::vector(3000, 2), square);
          co_return std::reduce(squares.begin(), squares.end());
        },
        pool);
  }
  for (const auto& submitter : submitters) EXPECT_EQ(co_await submitter.wait(), 12'000);
}

TEST(Offload, ACancelledJobThatStillRunsDoesNotHoldUpTheLoop) {
  const auto gate = std::make_shared<Gate>();
  run([&]() -> Task<> {
    EXPECT_FALSE(co_await offload([](std::unique_ptr<int>) { return is_main_thread(); }, std::make_unique<int>()));
    const auto job = offload(pass, gate);
    co_await gate->until_entered(1);
  });
  gate->release();
  while (gate.use_count() > 1) std::this_thread::yield();
}

ASYNC_TEST(ProcessPool, ACrashOrATimeoutFailsOnlyThatJob) {
  const TempFolder folder;
  const auto pool = Pool::of_processes({.size = 1});
  auto crashed = pool.run(crash_unless_marked, folder / "first");
  auto stuck = pool.run({.timeout = 1ms}, hang_for_ever);
  const auto retried = pool.run({.retries = 1}, crash_unless_marked, folder / "second");
  EXPECT_THAT((co_await failure_of(std::move(crashed))).what(), HasSubstr("killed by SIGKILL"));
  EXPECT_EQ((co_await failure_of(std::move(stuck))).code(), std::errc::timed_out);
  EXPECT_EQ(co_await retried, 1);
  EXPECT_EQ(pool.stats().lost_workers, 3);
  EXPECT_THAT((co_await failure_of(pool.run([] {}))).what(), HasSubstr("BROOD_JOB"));
}

ASYNC_TEST(ProcessPool, AWorkerThatDiedWhileIdleFailsNoJob) {
  const auto pool = Pool::of_processes({.size = 1});
  const int pid = co_await pool.run(own_pid);
  kill(pid, SIGKILL);
  co_await until_gone(pid);
  EXPECT_NE(co_await pool.run(own_pid), pid);
}

ASYNC_TEST(NodePool, RunsAModulesExports) {
  const auto pool = Pool::of_node(fixture("jobs.mjs"), {.size = 1});
  EXPECT_EQ(co_await pool.call("default", "a", "b"), "ab");

  Event<Value> progress;
  const auto steps = after(2, progress);
  const auto result = co_await pool.call({.progress = &progress}, "count", 2);
  EXPECT_EQ(result.get<Map>().entries.at(0).second, BigInt(1));
  EXPECT_FALSE(steps.pending());

  ForeignError::Details details;
  try {
    co_await pool.call("fail");
  } catch (const ForeignError& error) {
    details = error.details();
  }
  EXPECT_EQ(details.name + details.code, "RangeErrorE_FAR");
  EXPECT_THAT(details.stack, HasSubstr("jobs.mjs"));
  EXPECT_THAT((co_await failure_of(pool.call("refuse"))).what(), HasSubstr("over quota"));

  EXPECT_THAT((co_await failure_of(pool.call("crash"))).what(), HasSubstr("exited with code 7"));
  EXPECT_EQ((co_await failure_of(pool.call({.timeout = 1ms}, "spin"))).code(), std::errc::timed_out);
  EXPECT_THAT((co_await failure_of(pool.call("absent"))).what(), HasSubstr("no function named absent"));
}

ASYNC_TEST(NodePool, TakesCommonJsAndReportsAModuleThatCannotLoad) {
  const TempFolder folder;
  const auto good =
      Pool::of_node(folder.write("good.js", "module.exports = Promise.resolve((n) => n + 1);"), {.size = 1});
  EXPECT_EQ(co_await good.call("default", 1), 2);
  const auto bad = Pool::of_node(folder.write("bad.js", "throw new Error('no config')"), {.size = 1});
  EXPECT_THAT((co_await failure_of(bad.call("default"))).what(), HasSubstr("no config"));
  EXPECT_EQ(thrown_by([] { (void)Pool::of_node("absent.js"); }).code(), std::errc::no_such_file_or_directory);
}

struct Excerpt {
  std::optional<std::span<int>> numbers;
  BROOD_FIELDS(numbers)
};

TEST(Ownership, ViewsAreToldFromOwners) {
  using detail::is_view;
  static_assert(is_view<Excerpt>);
  static_assert(is_view<std::string_view> && is_view<const char*> && is_view<std::span<int>> &&
                is_view<std::reference_wrapper<int>> && is_view<std::vector<int>::iterator>);
  static_assert(!is_view<std::string> && !is_view<std::shared_ptr<int>> && !is_view<std::unique_ptr<int>> &&
                !is_view<int (*)(int)>);

  const TempFolder folder;
  const auto source =
      folder.write("bad.cpp",
                   "#include <brood/pool/pool.hpp>\n"
                   "auto a(int n) { return brood::offload([n] { return n; }); }\n"
                   "auto b() { return brood::offload([](std::string_view) {}, std::string_view()); }\n");
  const auto compiler =
      spawn_sync(TESTS_COMPILER, {"-std=c++20", "-fsyntax-only", "-I" TESTS_SOURCE_DIR "/../include", source});
  EXPECT_THAT(compiler.err, HasSubstr("must capture nothing"));
  EXPECT_THAT(compiler.err, HasSubstr("must own its data"));
}

ASYNC_TEST(Pool, AJobThatWaitsIsStoppedThere) {
  const Pool pool({.size = 1});
  const auto doze = [] { return sleep(1h); };
  EXPECT_EQ((co_await failure_of(pool.run({.timeout = 1ms}, doze))).code(), std::errc::timed_out);
  EXPECT_EQ(co_await pool.run(square, 3), 9);
}

}  // namespace
}  // namespace brood::test
