#include "supervise/supervisor_core.hpp"

#include <random>

#include "supervise/aftermath.hpp"
#include "supervise/balance.hpp"
#include "support.hpp"

namespace brood::test {
namespace {

using detail::LifeEvent;
using detail::Rollout;
using detail::SupervisedWorker;
using detail::TimePoint;
using detail::WorkerPtr;
using detail::WorkerState;

TEST(LifeCycle, OnlyMovesForwardApartFromStandingByAndKeepsItsFirstReason) {
  check_property([] {
    detail::WorkerLife life;
    TimePoint now;
    std::string first_reason;
    for (const int number : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 7))) {
      const auto before = life;
      const auto why = std::to_string((now += 1s).time_since_epoch().count());
      const bool moved = advance(life, static_cast<LifeEvent>(number), now, why);
      const bool came_back = before.state == WorkerState::standing_by && life.state == WorkerState::serving;
      RC_ASSERT((moved ? life.state > before.state || came_back : life.state == before.state));
      RC_ASSERT((life.since == now) == moved);
      if (life.state > WorkerState::starting && !life.is_leaving()) RC_ASSERT(life.ready_at.has_value());
      if (life.is_leaving() && first_reason.empty()) first_reason = why;
      RC_ASSERT(life.why == first_reason);
    }
  });
}

detail::ReleasePtr release_in(const std::string& folder, Words settings = {}, detail::Supervision rules = {}) {
  return std::make_shared<const detail::Release>(detail::Release{std::move(rules), {}, folder, std::move(settings)});
}

/// A core with no processes: the test plays the workers.
class Simulation {
 public:
  explicit Simulation(unsigned size, const detail::ReleasePtr& release = release_in("/1")) : core(size, release) {
    run_for(2s);
  }

  void step(Duration time = {}) {
    core.step(surroundings, now += time);
    std::ranges::move(core.take_notices(), std::back_inserter(notices));
  }

  /// Every worker does what a sound one does, unless `misbehave` does something else with it and says so.
  void run_for(Duration time) {
    for (const auto end = now + time; now < end; step(50ms)) {
      for (const auto& worker : core.fleet().workers()) {
        if (!misbehave || !misbehave(*worker)) behave(*worker);
      }
    }
  }

  void behave(SupervisedWorker& worker) const {
    worker.seen.responsive_at = now;
    if (worker.life.is_leaving()) worker.seen.exit = "exited with code 0";
    if (worker.seen.ports.empty()) open(worker, 80);
  }

  void open(SupervisedWorker& worker, std::uint16_t port) const {
    auto ports = worker.seen.ports;
    ports.push_back({.listening = {{.port = port}}, .since = now});
    worker.seen.note_ports(std::move(ports), now);
  }

  detail::RolloutOutcome roll_out(const Rollout& rollout) {
    const auto run = core.begin(rollout, now);
    while (core.is_rolling_out()) run_for(50ms);
    return run->outcome();
  }

  [[nodiscard]] std::size_t count(WorkerState state) const {
    return static_cast<std::size_t>(
        std::ranges::count_if(core.fleet().workers(), [&](const auto& worker) { return worker->life.state == state; }));
  }

  detail::SupervisorCore core;
  detail::SupervisorCore::Surroundings surroundings;
  TimePoint now = TimePoint() + 1h;
  std::function<bool(SupervisedWorker&)> misbehave;
  Words notices;
};

int any_below(int end) { return *rc::gen::resize(100, rc::gen::inRange(0, end)); }

Rollout any_rollout(std::size_t size) {
  auto rollout = Rollout::reload(release_in("/" + std::to_string(any_below(1000))));
  if (any_below(2) == 0) rollout.at_once = 1;
  if (any_below(2) == 0) rollout.probation = {};
  if (any_below(4) == 0 && rollout.at_once == Rollout::all) rollout.canary_share = 0.1;
  if (any_below(8) == 0) rollout = {.release = rollout.release, .first = size, .end = size + 2};
  return rollout;
}

/// Anything that can happen to a worker, or be asked of the core.
void do_anything(Simulation& app) {
  const auto& workers = app.core.fleet().workers();
  const auto size = app.core.fleet().slots().size();
  const auto worker = workers.empty() ? std::make_shared<SupervisedWorker>() : *rc::gen::elementOf(workers);
  switch (any_below(16)) {
    case 0: worker->seen.exit = "crashed"; break;
    case 1: worker->seen.memory = std::uint64_t{1} << 40U; break;
    case 2: app.core.abort_rollout("called off", app.now); break;
    case 3:
      if (!app.core.is_rolling_out() && size > 1) app.core.shrink(size - 1, app.now);
      break;
    case 4:
    case 5:
      if (!app.core.is_rolling_out()) app.core.begin(any_rollout(size), app.now);
      break;
    case 6: app.behave(*worker); break;
    case 7: app.now += 700ms; break;
    case 8:
      if (app.core.canary() != nullptr) app.core.promote(any_below(2) == 0 ? 0.5 : 1, app.now);
      break;
    default:
      for (const auto& each : workers) app.behave(*each);
      app.now += 400ms;
  }
}

bool takes_clients(const Simulation& app, std::size_t slot) {
  return std::ranges::any_of(app.core.fleet().workers(), [&](const WorkerPtr& worker) {
    return worker->slot == slot && !worker->seen.exit && !worker->seen.ports.empty() &&
           app.core.admission_of(*worker).weight > 0;
  });
}

TEST(Rollout, NeverEmptiesASlotThatWasServingAndAlwaysEndsWithOneWorkerInEach) {
  check_property([] {
    Simulation app(static_cast<unsigned>(1 + any_below(4)), release_in("/1", {}, {.max_memory = 1 << 30}));
    for (int events = 0; events < 120; ++events) {
      const auto before = app.core.fleet().slots();
      do_anything(app);
      app.step();
      const auto& slots = app.core.fleet().slots();
      for (std::size_t slot = 0; slot < std::min(before.size(), slots.size()); ++slot) {
        const auto& old = before[slot].worker;
        // Its own death is not the rollout's doing.
        if (old && old->life.ready_at && !old->seen.exit && !old->seen.ports.empty())
          RC_ASSERT(takes_clients(app, slot));
        const auto holds_it = [&](const WorkerPtr& each) {
          return each->slot == slot && !each->on_trial && !each->life.is_leaving();
        };
        RC_ASSERT(std::ranges::count_if(app.core.fleet().workers(), holds_it) <= 1);
      }
    }
    app.run_for(10s);
    if (app.core.canary() != nullptr) app.core.promote(1, app.now);
    app.run_for(50s);
    RC_ASSERT(app.core.is_steady(app.now));
    RC_ASSERT(app.count(WorkerState::serving) == app.core.fleet().slots().size());
  });
}

TEST(Rollout, EndsOnOneReleaseWhicheverNewWorkerDiesAndWhen) {
  check_property([] {
    const auto old = release_in("/1");
    Simulation app(4, old);
    auto rollout = Rollout::reload(release_in("/2"));
    rollout.at_once = *rc::gen::element<std::size_t>(1, 3, Rollout::all);
    const auto doomed = static_cast<std::size_t>(any_below(5));
    const auto lifetime = any_below(80) * 100ms;
    app.misbehave = [&](SupervisedWorker& worker) {
      if (worker.on_trial && worker.release == rollout.release && worker.slot == doomed &&
          app.now - worker.life.started >= lifetime)
        worker.seen.exit = "crashed";
      return false;
    };
    const auto failure = app.roll_out(rollout).failure;
    RC_CLASSIFY(failure.has_value());
    for (const auto& slot : app.core.fleet().slots())
      RC_ASSERT(slot.worker->release == (failure ? old : rollout.release));
    RC_ASSERT(app.count(WorkerState::serving) == 4U);
  });
}

TEST(Rollout, NeverRunsTwoCopiesOfAJob) {
  check_property([] {
    Simulation app(2, release_in("/1"));
    app.misbehave = [&](SupervisedWorker& worker) {
      worker.seen.is_managed = false;
      if (worker.life.is_leaving() && any_below(4) == 0) worker.seen.exit = "exited with code 0";
      return true;
    };
    Rollout to_jobs{.release = release_in("/2"), .stops_first = true, .keeps_serving = false};
    RC_ASSERT(!app.roll_out(to_jobs).failure);
    app.core.begin(any_rollout(2), app.now);
    for (int steps = 0; steps < 30; ++steps) {
      if (any_below(10) == 0) app.core.abort_rollout("called off", app.now);
      app.run_for(100ms);
      const auto is_in_first_slot = [](const WorkerPtr& worker) { return worker->slot == 0 && !worker->seen.exit; };
      RC_ASSERT(std::ranges::count_if(app.core.fleet().workers(), is_in_first_slot) <= 1);
    }
  });
}

TEST(Rollout, GivesTheNewWorkersAGrowingShareAndEndsWithTheOldStandingBy) {
  Simulation app(1);
  app.core.begin(Rollout::reload(release_in("/2")), app.now);
  std::vector<double> shares{0};
  bool stood_by = false;
  for (; app.core.is_rolling_out(); app.run_for(50ms)) {
    const auto admission = app.core.admission_of(*app.core.fleet().workers().back());
    if (admission.on_probation && admission.weight != shares.back()) shares.push_back(admission.weight);
    stood_by = app.count(WorkerState::standing_by) == 1;
  }
  EXPECT_THAT(shares, ElementsAre(0, 0.05, 0.15, 0.4, 0.75, 1));
  EXPECT_TRUE(stood_by);
}

TEST(Rollout, KeepsACanaryAtItsShareAndEndsOneThatGoesBadLate) {
  Simulation app(1);
  double failing = 0;
  app.misbehave = [&](SupervisedWorker& worker) {
    const double requests = 100 * app.core.admission_of(worker).weight;
    auto& traffic = worker.seen.traffic;
    traffic.answered = traffic.started += requests;
    if (worker.on_trial) traffic.failed += requests * failing;
    return false;
  };
  const auto run = app.core.begin({.release = release_in("/2"), .canary_share = 0.1}, app.now);
  app.run_for(20min);
  ASSERT_NE(app.core.canary(), nullptr);
  EXPECT_NEAR(app.core.canary()->old.requests.answered / app.core.canary()->fresh.requests.answered, 9, 0.1);
  failing = 0.2;
  app.run_for(30s);
  EXPECT_THAT(run->outcome().failure.value_or(""), HasSubstr("the new workers failed"));
}

std::optional<std::string> failure_of_moving_port(Words before, Words after) {
  Simulation app(1, release_in("/1", std::move(before)));
  app.misbehave = [&](SupervisedWorker& worker) {
    if (worker.seen.ports.empty()) app.open(worker, 81);
    return false;
  };
  return app.roll_out(Rollout::reload(release_in("/2", std::move(after)))).failure;
}

TEST(Rollout, FailsIfAPortIsLostUnlessWhatNamedItHasChanged) {
  EXPECT_THAT(failure_of_moving_port({}, {}).value_or(""), HasSubstr("does not listen on port 80"));
  EXPECT_TRUE(failure_of_moving_port({"PORT=80"}, {"PORT=80", "METRICS_PORT=81"}));
  EXPECT_TRUE(failure_of_moving_port({"PWD=/releases/80"}, {"PWD=/releases/81"}));
  EXPECT_FALSE(failure_of_moving_port({"LISTEN=localhost:80"}, {"LISTEN=localhost:81"}));
  EXPECT_FALSE(failure_of_moving_port({"--port", "80"}, {"--port", "81"}));
  EXPECT_FALSE(failure_of_moving_port({}, {"PORT=81"}));
}

TEST(Rollout, WaitsOutAWarmUpButNotALoopThatStaysBlocked) {
  for (const auto blocked_for : {15s, 25s}) {
    Simulation app(2);
    app.misbehave = [&](SupervisedWorker& worker) {
      const auto age = app.now - worker.life.started;
      return worker.on_trial && age > 2s && age < 2s + blocked_for;
    };
    const auto outcome = app.roll_out(Rollout::reload(release_in("/2")));
    const auto& failure = outcome.failure;
    EXPECT_EQ(failure.value_or("").find("has a blocked loop") != std::string::npos, blocked_for > 20s);
    EXPECT_EQ(std::ranges::count_if(outcome.retired, &SupervisedWorker::must_be_killed), failure ? 2 : 0);
  }
}

TEST(Rollout, JudgesAServerThatMustStopFirstAgainstItsPast) {
  for (const double old_failures : {0, 1000}) {
    Simulation app(1, release_in("/1", {}, {.never_overlaps = true}));
    app.core.fleet().workers().front()->seen.note_report({.started = 1000, .answered = 1000, .failed = old_failures},
                                                         app.now);
    app.misbehave = [&](SupervisedWorker& worker) {
      const double count = worker.seen.traffic.failed + 1;
      if (worker.life.state == WorkerState::on_probation) worker.seen.note_report({count, count, count}, app.now);
      return false;
    };
    EXPECT_EQ(app.roll_out(Rollout::reload(release_in("/2"))).failure.has_value(), old_failures == 0);
  }
}

TEST(Rollout, SaysWhatServesAfterItHasFailed) {
  const auto survivors = [](const std::string& folder, bool old_code_starts) {
    Simulation app(2);
    auto rollout = Rollout::reload(release_in(folder));
    rollout.at_once = 1;
    app.misbehave = [&](SupervisedWorker& worker) {
      const bool is_new = worker.release == rollout.release;
      if (worker.on_trial && (is_new ? worker.slot == 1 : !old_code_starts)) worker.seen.exit = "crashed";
      return false;
    };
    const auto began = app.now;
    EXPECT_TRUE(app.roll_out(rollout).failure);
    return describe_survivors(app.core.fleet(), *rollout.release, began);
  };
  EXPECT_EQ(survivors("/2", true), "goes on as it was");
  EXPECT_EQ(survivors("/2", false), "has 1 worker on the old code and 1 worker on the new code");
  EXPECT_THAT(survivors("/1", true), HasSubstr("1 worker started again from the files that are now in place"));
}

TEST(Fleet, LetsRequestsFinishForTenMinutesButKeepsFewOldWorkers) {
  Simulation app(1);
  app.misbehave = [&](SupervisedWorker& worker) {
    if (worker.life.state != WorkerState::draining) return false;
    worker.seen.note_report({.draining = true, .requests = 1}, app.now);
    return true;
  };
  for (int round = 0; round < 10; ++round) app.roll_out(Rollout::reload(release_in("/2")));
  app.run_for(9min);
  EXPECT_EQ(app.count(WorkerState::draining), detail::Fleet::most_lingering);
  app.run_for(1min + 1s);
  EXPECT_EQ(app.core.fleet().workers().size(), 1);
  EXPECT_EQ(std::ranges::count(app.notices, "worker 0 has left: 1 request was cut"), 10);
}

TEST(Fleet, ReplacesAReplacementThatNeverListensAndASlowStarterThatCloses) {
  Simulation app(1);
  app.misbehave = [](SupervisedWorker& worker) { return !worker.life.is_leaving(); };
  app.core.fleet().workers().front()->seen.exit = "crashed";
  app.run_for(61s);
  EXPECT_THAT(app.notices.back(), HasSubstr("was not ready within 60 s: it did not listen"));

  Simulation slow(1);
  slow.misbehave = app.misbehave;
  slow.roll_out({.release = release_in("/2"), .stops_first = true, .keeps_serving = false});
  auto& worker = *slow.core.fleet().slots().front().worker;
  slow.open(worker, 80);
  slow.run_for(2s);
  worker.seen.note_ports({}, slow.now);
  slow.run_for(6s);
  EXPECT_THAT(slow.notices.back(), HasSubstr("has closed its servers"));
}

TEST(Fleet, ReplacesWorkersThatOutgrowTheirMemoryOneAtATimeAndFirstIfThereIsRoom) {
  for (const bool has_room : {true, false}) {
    Simulation app(3, release_in("/1", {}, {.max_memory = 100}));
    app.surroundings.spare_memory = has_room ? 80 : 20;
    for (const auto& worker : app.core.fleet().workers()) {
      worker->seen.fresh_memory = 40;
      worker->seen.memory = 200;
    }
    std::size_t most = 0;
    std::size_t fewest_serving = 3;
    for (int steps = 0; steps < 100; ++steps) {
      app.run_for(50ms);
      most = std::max(most, app.core.fleet().workers().size() - app.count(WorkerState::gone));
      fewest_serving = std::min(fewest_serving, app.count(WorkerState::serving));
    }
    EXPECT_EQ(most, has_room ? 4 : 3);
    EXPECT_EQ(fewest_serving, has_room ? 3 : 2);
    for (const auto& slot : app.core.fleet().slots()) EXPECT_EQ(slot.restarts, 1);
  }
}

TEST(Balance, EvensOutAnyNumberOfClientsAndThenLeavesThemAlone) {
  check_property([] {
    std::vector<detail::WorkerLoad> loads(static_cast<std::size_t>(2 + any_below(4)));
    const auto add = [&](detail::WorkerLoad& load, double clients) {
      load = {(load.clients + clients) * 10, load.clients + clients};
    };
    add(loads.front(), 1 + any_below(200));
    std::mt19937 random(static_cast<unsigned>(any_below(1000)));
    for (int round = 0; round < 60; ++round) {
      for (std::size_t worker = 0; const unsigned surplus : detail::surplus_clients(loads)) {
        add(loads[worker++], -1.0 * surplus);
        for (unsigned client = 0; client < surplus; ++client) add(loads[random() % loads.size()], 1);
      }
    }
    const auto [least, most] = std::ranges::minmax(loads, {}, &detail::WorkerLoad::clients);
    RC_ASSERT(most.clients <= least.clients * 2.5 + 1);
    RC_ASSERT(std::ranges::max(detail::surplus_clients(loads)) == 0U);
  });
}

}  // namespace
}  // namespace brood::test
