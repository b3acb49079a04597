#include "support.hpp"

namespace brood::test {
namespace {

Task<> append_around_a_wait(Words& log) {
  log.emplace_back("before");
  co_await immediate();
  log.emplace_back("after");
}

ASYNC_TEST(Task, StartsAtOnceAndGoesOnLater) {
  Words log;
  const auto task = append_around_a_wait(log);
  EXPECT_THAT(log, ElementsAre("before"));
  co_await task;
  EXPECT_THAT(log, ElementsAre("before", "after"));
}

ASYNC_TEST(Task, IsCancelledByItsDestructor) {
  bool cancelled = false;
  {
    const auto task = hang(&cancelled);
  }
  EXPECT_TRUE(cancelled);
  co_return;
}

Task<> cancel_then_use_locals(Task<>& victim, const std::string& local, Words& log) {
  co_await immediate();
  victim.cancel();
  log.push_back(local);
  co_await immediate();
  log.emplace_back("unreachable");
}

Task<> await_own_canceller(Task<>& self, Words& log) {
  const std::string local(100, 'x');
  co_await timeout(cancel_then_use_locals(self, local, log), 1h);
}

ASYNC_TEST(Task, CancelledByWhatItAwaitsLivesUntilThatSuspends) {
  Words log;
  Task<> task;
  task = await_own_canceller(task, log);
  for (int turn = 0; turn < 3; ++turn) co_await immediate();
  EXPECT_THAT(log, ElementsAre(std::string(100, 'x')));
}

ASYNC_TEST(Task, AwaitingOneThatIsCancelledThrows) {
  auto task = hang();
  const auto await_it = [&]() -> Task<> { co_await task; };
  auto waiter = await_it();
  task.cancel();
  EXPECT_EQ((co_await failure_of(std::move(waiter))).code(), std::errc::operation_canceled);
}

// GCC 12 lays this frame out wrongly.
Task<int> await_in_a_condition_without_locals() {
  if (co_await later(1) == 1) co_return 7;
  co_return 0;
}

ASYNC_TEST(Task, MayAwaitInAConditionWithoutLocals) {
  EXPECT_EQ(co_await await_in_a_condition_without_locals(), 7);
  await_in_a_condition_without_locals().cancel();
}

Task<int> one_more_than(Task<int> inner) {
  const auto local = std::move(inner);
  co_return 1 + co_await local;
}

ASYNC_TEST(Task, ALongChainResumesWithoutGrowingTheStack) {
  auto chain = later(0);
  for (int link = 0; link < 100'000; ++link) chain = one_more_than(std::move(chain));
  EXPECT_EQ(co_await chain, 100'000);
}

ASYNC_TEST(All, GivesResultsInArgumentOrder) {
  const auto [first, nothing, second] = co_await all(later(1), sleep(1ms), later(2));
  EXPECT_EQ(first, 1);
  EXPECT_EQ(second, 2);
  std::vector<Task<int>> tasks;
  for (const int number : {3, 4, 5}) tasks.push_back(later(number));
  const auto results = co_await all(std::move(tasks));
  EXPECT_THAT(results, ElementsAre(3, 4, 5));
  EXPECT_TRUE((co_await all(std::vector<Task<int>>())).empty());
}

ASYNC_TEST(All, CancelsTheRestAtTheFirstFailure) {
  bool cancelled = false;
  const auto error = co_await failure_of(all(hang(&cancelled), fail_later("first"), fail_later("second")));
  EXPECT_EQ(error.operation(), "first");
  EXPECT_TRUE(cancelled);
}

ASYNC_TEST(Race, CancelsTheLosersBeforeItReturns) {
  bool cancelled = false;
  const auto winner = race(hang(&cancelled), immediate());
  co_await winner;
  EXPECT_TRUE(cancelled);
  EXPECT_EQ(co_await race(later(1), later(2)), 1);
  EXPECT_EQ((co_await failure_of(race(std::vector<Task<>>()))).code(), std::errc::invalid_argument);
}

ASYNC_TEST(Timeout, CancelsTheTaskAndThrows) {
  bool cancelled = false;
  EXPECT_EQ((co_await failure_of(timeout(hang(&cancelled), 1ms))).code(), std::errc::timed_out);
  EXPECT_TRUE(cancelled);
  EXPECT_EQ(co_await timeout(later(4), 1h), 4);
  EXPECT_EQ((co_await failure_of(timeout(fail_later("own"), 1h))).operation(), "own");
}

ASYNC_TEST(TaskGroup, WaitsForAllAndKeepsClosuresAlive) {
  TaskGroup group;
  Words log;
  for (const std::string name : {"a", "b"}) {
    group.add([&log, kept = name + std::string(50, '.')]() -> Task<> {
      co_await immediate();
      log.push_back(kept.substr(0, 1));
    });
  }
  EXPECT_EQ(group.size(), 2);
  co_await group.wait();
  EXPECT_THAT(log, ElementsAre("a", "b"));
  EXPECT_TRUE(group.empty());
}

ASYNC_TEST(TaskGroup, ThrowsTheFirstFailureAndCancelsTheRest) {
  TaskGroup group;
  bool cancelled = false;
  group.add(hang(&cancelled));
  group.add(fail_later("member"));
  EXPECT_EQ((co_await failure_of(group.wait())).operation(), "member");
  EXPECT_TRUE(cancelled);
}

ASYNC_TEST(TaskGroup, MayBeDestroyedByAMember) {
  auto group = std::make_unique<TaskGroup>();
  bool cancelled = false;
  group->add(hang(&cancelled));
  group->add([&]() -> Task<> {
    co_await immediate();
    group.reset();
  });
  while (group) co_await immediate();
  EXPECT_TRUE(cancelled);
}

}  // namespace
}  // namespace brood::test
