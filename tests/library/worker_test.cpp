#include "support.hpp"

namespace brood::test {
namespace {

template <class T>
Task<> echo_messages(Port<T> parent) {
  while (auto message = co_await parent.receive()) {
    if (!parent.post(std::move(*message))) co_await parent.drained();
  }
}

struct OwnError {
  int detail;
};

ASYNC_TEST(Worker, GetsItsDataAndKnowsWhoItIs) {
  const Worker<int> worker(
      [](Port<int> parent, std::unique_ptr<int> data) {
        parent.post(*data);
        parent.post(is_main_thread() ? -1 : brood::thread_id());
        return 5;
      },
      std::make_unique<int>(9));
  EXPECT_EQ(co_await worker.receive(), 9);
  EXPECT_EQ(co_await worker.receive(), worker.thread_id());
  EXPECT_EQ(co_await worker.receive(), std::nullopt);
  EXPECT_EQ(co_await worker.wait(), 5);
  EXPECT_TRUE(is_main_thread());
  EXPECT_EQ(thrown_by([&] { worker.post(1); }).code(), std::errc::broken_pipe);
}

ASYNC_TEST(Worker, MovesMessagesWithoutCopyingThem) {
  const Worker<std::vector<char>> worker(echo_messages<std::vector<char>>);
  std::vector<char> buffer(1 << 20);
  const void* address = buffer.data();
  worker.post(std::move(buffer));
  EXPECT_EQ((co_await worker.receive()).value().data(), address);
}

ASYNC_TEST(Worker, KeepsAFloodInOrderUnderBackPressure) {
  const Worker<std::string> worker(echo_messages<std::string>);
  constexpr int count = 50'000;
  const auto flood = [&]() -> Task<> {
    for (int number = 0; number < count; ++number) {
      if (!worker.post(std::to_string(number))) co_await worker.drained();
    }
  };
  const auto flooding = flood();
  int in_order = 0;
  for (int number = 0; number < count; ++number)
    in_order += co_await worker.receive() == std::to_string(number) ? 1 : 0;
  EXPECT_EQ(in_order, count);
}

ASYNC_TEST(Port, ABacklogDoesNotStarveTheLoop) {
  auto [left, right] = MessageChannel<int>();
  left.post(0);
  bool loop_turned = false;
  set_immediate([&] { loop_turned = true; });
  for (int count = 0; count < 10'000'000 && !loop_turned; ++count) left.post((co_await right.receive()).value());
  EXPECT_TRUE(loop_turned);
  co_await immediate();
}

ASYNC_TEST(Worker, MayBeDestroyedByItsOwnListenerAfterItHasExited) {
  Worker<int> worker([](const Port<int>& parent) { parent.post(1), parent.post(2); });
  co_await worker.wait();
  Condition destroyed;
  worker.events().message.on([&] {
    worker = {};
    destroyed.notify_all();
  });
  co_await destroyed;
  EXPECT_THROW((void)worker.thread_id(), Error);
}

ASYNC_TEST(Worker, FiresItsEventsInOrder) {
  const Worker<int> worker([](Port<int> parent) {
    parent.post(1);
    set_timeout(
        [port = std::move(parent)] {
          port.post(2);
          throw OwnError{3};
        },
        1ms)
        .detach();
  });
  Words log;
  worker.events().online.on([&] { log.emplace_back("online"); });
  worker.events().message.on([&](int number) { log.push_back(std::to_string(number)); });
  worker.events().error.on([&] { log.emplace_back("error"); });
  EXPECT_EQ(co_await worker.events().exit.next(), 1);
  EXPECT_THAT(log, ElementsAre("online", "1", "2", "error"));
}

ASYNC_TEST(Worker, ItsExceptionReachesTheParentAsThatException) {
  const Worker<int> worker([](Port<int> parent) -> Task<> {
    const auto number = co_await parent.receive();
    throw OwnError{number.value()};
  });
  worker.post(42);
  int detail = 0;
  try {
    co_await worker.receive();
  } catch (const OwnError& error) {
    detail = error.detail;
  }
  EXPECT_EQ(detail, 42);
  EXPECT_THROW(worker.post(1), OwnError);
}

TEST(Worker, AnExceptionThatNobodyGetsEndsTheParentsRun) {
  const auto fail = [](const Port<int>&) { throw OwnError{}; };
  const auto only_listen = [&]() -> Task<> {
    const Worker<int> worker(fail);
    worker.events().message.on([] {});
    co_await hang();
  };
  const auto drop_later = [&]() -> Task<> {
    const Worker<int> worker(fail);
    co_await worker.events().exit.next();
  };
  EXPECT_THROW(run(only_listen), OwnError);
  EXPECT_THROW(run(drop_later), OwnError);
}

ASYNC_TEST(Worker, TerminateStopsItWhereItWaitsOrChecks) {
  const Worker<int> waiting([](const Port<int>&) { return hang(); });
  const Worker<int> computing([](Port<int> parent) {
    parent.post(0);
    while (!worker_stop_token().stop_requested()) std::this_thread::yield();
  });
  co_await computing.receive();
  EXPECT_EQ(co_await waiting.terminate(), 1);
  EXPECT_EQ(co_await computing.terminate(), 1);
}

TEST(Worker, OneThatIsDroppedOrUnreferencedIsJoinedBeforeRunReturns) {
  const auto token = std::make_shared<int>();
  const auto hold = [](const Port<int>&, const std::shared_ptr<int>&) { return hang(); };
  run([&] {
    const Worker<int> dropped(hold, token);
    background([&]() -> Task<> {
      const Worker<int> unreferenced(hold, token);
      unreferenced.unref();
      co_await unreferenced.receive();
    });
  });
  EXPECT_EQ(token.use_count(), 1);
}

Task<> change_environment(Port<std::string> parent) {
  set_env("BROOD_TEST", get_env("BROOD_TEST").value_or("nothing") + " changed");
  parent.post((co_await exec("printf %s \"$BROOD_TEST\"")).out);
}

ASYNC_TEST(Worker, HasAPrivateEnvironmentOrASharedOneThatReachesItsChildren) {
  set_env("BROOD_TEST", "parent's");
  const Worker<std::string> copied(change_environment);
  EXPECT_EQ(co_await copied.receive(), "parent's changed");
  const Worker<std::string> given({.env = Env()}, change_environment);
  EXPECT_EQ(co_await given.receive(), "nothing changed");
  EXPECT_EQ(get_env("BROOD_TEST"), "parent's");
  const Worker<std::string> shared({.share_env = true}, change_environment);
  co_await shared.receive();
  EXPECT_EQ((co_await exec("printf %s \"$BROOD_TEST\"")).out, "parent's changed");
  unset_env("BROOD_TEST");
  EXPECT_EQ(get_env("BROOD_TEST"), std::nullopt);
}

ASYNC_TEST(Worker, CanBeSentASocketThatHasWaitedOnThisLoop) {
  const Worker<Stream, int> worker([](Port<Stream, int> parent) -> Task<> {
    auto socket = (co_await parent.receive()).value();
    co_await pipe(socket, socket);
  });
  auto [ours, theirs] = make_socket_pair();
  co_await within(theirs.read(), 1ms);
  worker.post(std::move(theirs));
  ours.write("echo");
  ours.end();
  EXPECT_EQ(co_await ours.read_all(), "echo");
}

ASYNC_TEST(Port, CanBeSentToAnotherThreadAfterItHasWaitedHere) {
  auto [here, there] = MessageChannel<int>();
  EXPECT_FALSE(co_await within(there.receive(), 1ms));
  here.post(1);
  const Worker<Port<int>, int> worker(
      [](Port<Port<int>, int> parent) -> Task<> { co_await echo_messages((co_await parent.receive()).value()); });
  worker.post(std::move(there));
  EXPECT_EQ(co_await here.receive(), 1);
  here.close();
  EXPECT_EQ(co_await worker.wait(), 0);
}

ASYNC_TEST(Port, ClosingKeepsWhatWasPostedAndFreesWhatWasNotRead) {
  auto [left, right] = MessageChannel<std::shared_ptr<int>>();
  const auto token = std::make_shared<int>();
  left.post(nullptr);
  while (right.post(token)) {
  }
  auto drained = right.drained();
  left = {};
  EXPECT_EQ(token.use_count(), 1);
  EXPECT_EQ((co_await failure_of(std::move(drained))).code(), std::errc::broken_pipe);
  EXPECT_TRUE(co_await right.receive());
  EXPECT_FALSE(co_await right.receive());
}

ASYNC_TEST(BroadcastChannel, SaysWhenItBeganToReceiveTooLate) {
  const BroadcastChannel<int> sender("late");
  const BroadcastChannel<int> receiver("late");
  for (int number = 0; number <= 1 << 20; ++number) sender.post(number);
  EXPECT_EQ(thrown_by([&] { std::ignore = receiver.receive(); }).code(), std::errc::no_buffer_space);
  EXPECT_EQ(co_await receiver.receive(), 0);
}

ASYNC_TEST(BroadcastChannel, ReachesEveryOtherChannelOfItsName) {
  const BroadcastChannel<std::string> news("news");
  const BroadcastChannel<std::string> other("other");
  std::vector<Worker<int>> workers;
  for (int count = 0; count < 3; ++count) {
    workers.emplace_back([](Port<int> parent) -> Task<> {
      const BroadcastChannel<std::string> channel("news");
      parent.post(0);
      while (co_await channel.receive() != "ping") continue;
      channel.post("pong");
      co_await channel.drained();
    });
    co_await workers.back().receive();
  }
  news.post("ping");
  for (int count = 0; count < 3; ++count) EXPECT_EQ(co_await news.receive(), "pong");
  EXPECT_FALSE(co_await within(race(news.receive(), other.receive()), 1ms));
  EXPECT_THAT(thrown_by([] { BroadcastChannel<int>("news"); }).what(), HasSubstr("another type"));
}

}  // namespace
}  // namespace brood::test
