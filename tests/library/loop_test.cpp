#include <thread>

#include "base/cgroup.hpp"
#include "support.hpp"

namespace brood::test {
namespace {

TEST(Run, ReturnsTheResultOfMain) {
  EXPECT_EQ(run([] { return later(42); }), 42);
}

TEST(Run, GoesOnWhileReferencedWorkIsLeft) {
  Words log;
  run([&] {
    set_timeout([&] { log.emplace_back("referenced"); }, 1ms).detach();
    auto idle = set_interval([&] { log.emplace_back("unreferenced"); }, 1h);
    idle.unref();
    std::move(idle).detach();
  });
  EXPECT_THAT(log, ElementsAre("referenced"));
}

TEST(Run, EndsWithAnErrorThatNobodyHandles) {
  const auto error_of = [](auto main) { return thrown_by([&] { run(main); }).operation(); };
  bool cancelled = false;
  EXPECT_EQ(error_of([&] {
              background(fail_later("background"));
              return hang(&cancelled);
            }),
            "background");
  EXPECT_TRUE(cancelled);
  EXPECT_EQ(error_of([] { set_timeout([] { throw Error({}, "timer", ""); }, 1ms).detach(); }), "timer");
  EXPECT_EQ(error_of([]() -> Task<> {
              const auto never_awaited = fail_later("dropped");
              co_await immediate();
            }),
            "dropped");
  EXPECT_EQ(error_of([]() -> Task<> {
              TaskGroup group;
              group.add(fail_later("group"));
              co_await hang();
            }),
            "group");
}

TEST(Run, ReportsAMainThatCanNeverWake) {
  Condition never;
  const auto error = thrown_by([&] { run([&]() -> Task<> { co_await never; }); });
  EXPECT_EQ(error.code(), std::errc::resource_deadlock_would_occur);
}

TEST(Run, IsNeededAndCannotNest) {
  EXPECT_THAT(thrown_by([] { set_immediate([] {}); }).what(), HasSubstr("inside brood::run"));
  EXPECT_THAT(thrown_by([] { run([] { run([] {}); }); }).what(), HasSubstr("already has a loop"));
}

TEST(Run, AHandleMayOutliveItsLoop) {
  Timer timer;
  run([&] {
    timer = set_timeout([] {}, 1h);
    timer.unref();
  });
  EXPECT_THAT(thrown_by([&] { timer.refresh(); }).what(), HasSubstr("its loop has ended"));
}

ASYNC_TEST(Timer, AnIntervalMayCancelItself) {
  int ticks = 0;
  Condition done;
  Timer interval;
  interval = set_interval(
      [&] {
        if (++ticks < 3) return;
        interval.cancel();
        done.notify_all();
      },
      1ms);
  co_await done;
  co_await sleep(3ms);
  EXPECT_EQ(ticks, 3);
}

ASYNC_TEST(Event, CallsListenersInOrderAndHonoursOnceAndOff) {
  Event<int> event;
  Words log;
  const auto first = event.on([&](int number) { log.push_back("on " + std::to_string(number)); });
  event.once([&] { log.emplace_back("once"); });
  event.emit(1);
  event.emit(2);
  event.off(first);
  EXPECT_FALSE(event.emit(3));
  EXPECT_THAT(log, ElementsAre("on 1", "once", "on 2"));
  co_return;
}

ASYNC_TEST(Event, AListenerMayRemoveItselfAddAnotherOrDestroyTheEvent) {
  auto event = std::make_unique<Event<>>();
  Words log;
  ListenerId self{};
  self = event->on([&, kept = std::string(50, 'k')] {
    event->off(self);
    event->on([&] { event.reset(); });
    event->on([&] { log.emplace_back("after the end"); });
    log.push_back(kept);
  });
  event->emit();
  EXPECT_NE(event, nullptr);
  event->emit();
  EXPECT_EQ(event, nullptr);
  EXPECT_THAT(log, ElementsAre(std::string(50, 'k')));
  co_return;
}

ASYNC_TEST(Event, AListenersTaskKeepsItsClosureAndArguments) {
  Event<std::string> heard;
  {
    Event<std::string> event;
    event.once([&heard, kept = std::string(50, 'k')](const std::string& text) -> Task<> {
      co_await immediate();
      heard.emit(kept + text);
    });
    event.emit(std::string(50, 't'));
  }
  EXPECT_EQ(co_await heard.next(), std::string(50, 'k') + std::string(50, 't'));
  EXPECT_FALSE(heard.has_listeners());
}

auto handler_of(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action.sa_handler;
}

void host_handler(int /*signal*/) {}

ASYNC_TEST(Signal, PutsBackTheHostsHandler) {
  const auto before = std::signal(SIGUSR2, host_handler);
  {
    const auto other = on_signal(SIGUSR2, [] {});
    const auto delivery = next_signal(SIGUSR2);
    kill(getpid(), SIGUSR2);
    EXPECT_EQ(co_await delivery, SIGUSR2);
    EXPECT_NE(handler_of(SIGUSR2), host_handler);
  }
  EXPECT_EQ(handler_of(SIGUSR2), host_handler);
  (void)std::signal(SIGUSR2, before);
  EXPECT_EQ(thrown_by([] { (void)on_signal(SIGKILL, [] {}); }).subject(), "SIGKILL");
}

ASYNC_TEST(Signal, NoHandlerIsInstalledUnasked) {
  const auto child = spawn("true");
  for (const int number : {SIGCHLD, SIGPIPE}) {
    const bool is_unhandled = handler_of(number) == SIG_DFL || handler_of(number) == SIG_IGN;
    EXPECT_TRUE(is_unhandled) << number;
  }
  co_await child.wait();
}

ASYNC_TEST(Stopped, WakesOnARequestFromAnotherThread) {
  std::stop_source source;
  const auto wait = stopped(source.get_token());
  EXPECT_TRUE(wait.pending());
  const std::jthread requester([&] { source.request_stop(); });
  co_await wait;
}

TEST(CpuQuota, IsTheTightestOfAGroupAndItsAncestors) {
  const TempFolder mount;
  mount.write("a/cpu.max", "150000 100000\n");
  mount.write("a/b/cpu.max", "max 100000\n");
  mount.write("a/b/c/cpu.max", "400000 100000\n");
  EXPECT_EQ(detail::Cgroup({"0::/a/b/c\n", mount.path}).cpu_quota(), 1.5);
  EXPECT_EQ(detail::Cgroup({"0::/elsewhere\n", mount.path}).cpu_quota(), std::nullopt);

  mount.write("cpu/cpu.cfs_quota_us", "300000\n");
  mount.write("cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(detail::Cgroup({"3:cpuset:/\n2:cpu,cpuacct:/docker/unmounted\n", mount.path}).cpu_quota(), 3);
  mount.write("cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(detail::Cgroup({"2:cpu,cpuacct:/\n", mount.path}).cpu_quota(), std::nullopt);
}

TEST(Cgroup, HasSpareWhatItsTightestLimitLeavesApartFromCachedFiles) {
  const TempFolder mount;
  mount.write("a/memory.max", "1000\n");
  mount.write("a/memory.current", "900\n");
  mount.write("a/memory.stat", "anon 600\ninactive_file 300\n");
  mount.write("a/b/memory.max", "max\n");
  const detail::Cgroup unified{"0::/a/b\n", mount.path};
  EXPECT_EQ(unified.memory_limit(), 1000);
  EXPECT_EQ(unified.spare_memory(), 400);

  const detail::Cgroup first_version{"4:memory:/\n", mount.path};
  mount.write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(first_version.spare_memory(), std::nullopt);
  mount.write("memory/memory.limit_in_bytes", "500\n");
  mount.write("memory/memory.usage_in_bytes", "600\n");
  EXPECT_EQ(first_version.spare_memory(), 0);
}

TEST(AvailableParallelism, FollowsAffinity) {
  const std::jthread pinned([] {
    cpu_set_t one{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(available_parallelism(), 1);
  });
}

ASYNC_TEST(Timers, SlowOnesThatRestartThemselvesLetTheLoopTurn) {
  int firings = 0;
  const auto toil = [&]() -> Task<> {
    for (; firings < 200; ++firings) {
      co_await sleep(1ms);
      std::this_thread::sleep_for(2ms);
    }
  };
  const std::array toilers{toil(), toil()};
  co_await sleep(5ms);
  co_await immediate();
  EXPECT_LT(firings, 200);
}

ASYNC_TEST(Event, NextTakesOneFiringAndThenDoesNotListen) {
  Event<int> event;
  const auto first = event.next();
  EXPECT_TRUE(event.emit(1));
  EXPECT_FALSE(event.emit(2));
  EXPECT_EQ(co_await first, 1);
}

}  // namespace
}  // namespace brood::test
