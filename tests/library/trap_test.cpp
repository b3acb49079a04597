// Ordinary lines that must work, fail to compile, or throw a clear error.
#include <map>

#include "support.hpp"

namespace brood::test {
namespace {

struct Settings {
  std::string name;
  int retries = 3;
  std::optional<int> limit = 9;
  BROOD_FIELDS(name, retries, limit)
  BROOD_DEFAULTED(retries)
};

/// What the compiler says of a program.
std::string complaints_about(std::string_view body) {
  const TempFolder folder;
  const auto source = folder.write("bad.cpp",
                                   "#include <filesystem>\n#include <brood/brood.hpp>\nusing namespace brood;\n"
                                   "struct Login { std::string name; BROOD_FIELDS(name) };\nint twice(int n);\n" +
                                       std::string(body));
  return spawn_sync(TESTS_COMPILER, {"-std=c++20", "-fsyntax-only", "-I" TESTS_SOURCE_DIR "/../include", source}).err;
}

std::size_t count_in(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(Traps, EachCommonMistakeGivesOneErrorThatSaysWhatToDo) {
  const auto said = complaints_about(R"(
    Task<> a() { co_await spawn("true"); }
    auto b() { return offload([](int) {}, "text"); }
    auto c() { return offload(twice, 1, 2); }
    void f(ProcessOptions& options) { options.cwd = std::filesystem::current_path(); }
    auto d() { return http::serve({}, [](int) {}); }
    auto e() { return offload([](std::optional<std::string_view>) {}, std::optional<std::string_view>()); })");
  EXPECT_EQ(count_in(said, " error: "), 6U) << said;
  for (const char* advice : {"co_await takes a Task", "cannot be called with these", "do not fit its parameters",
                             "a handler takes", "must own its data", "use OwnedProcessOptions"})
    EXPECT_THAT(said, HasSubstr(advice));
}

#if !defined(__clang__) && __GNUC__ < 13
TEST(Traps, Gcc12RefusesAnOwningStructInEveryAwaitableCall) {
  const auto said = complaints_about(R"(
    template <int> struct Own : Login {};
    auto a(Store store) { return store.set("k", Own<1>{}); }
    auto b(Store store) { return store.compare_and_set("k", 1, Own<2>{}); }
    auto c(Bus bus) { return bus.publish("k", Own<3>{}); }
    auto d(Channel& channel) { return channel.offer(Own<4>{}, {}); }
    auto e(Pool& pool) { return pool.set_up("job", Own<5>{}); }
    auto f(csv::Search& search, std::string kept) { return search.run([kept](std::string_view) {}); })");
  EXPECT_EQ(count_in(said, "failed: brood: GCC 12 frees"), 6U) << said;
}
#endif

TEST(Traps, AViewIsRefusedHoweverItIsWrapped) {
  using detail::is_view;
  static_assert(is_view<std::vector<std::string_view>> && is_view<std::map<int, const char*>> &&
                is_view<std::tuple<int&>> && is_view<std::variant<int, std::pair<int, std::span<int>>>> &&
                is_view<std::array<TextView, 1>> && is_view<Borrowed<Env>>);
  static_assert(!is_view<std::map<std::string, std::optional<Value>>> && !is_view<Array> && !is_view<Settings> &&
                !is_view<std::filesystem::path>);
}

ASYNC_TEST(Traps, OwnedOptionsKeepTheirTextAndAPathGoesAnywhere) {
  const TempFolder folder;
  OwnedProcessOptions options;
  options.cwd = folder.path / ".";
  options.input = std::string(40, 'x');
  options.env = Env().set("WORD", std::string(40, 'y'));
  const auto output = co_await exec("pwd; /bin/cat; echo $WORD", options);
  EXPECT_EQ(output.out, folder.path.native() + "\n" + std::string(40, 'x') + std::string(40, 'y') + "\n");

  const std::filesystem::path pwd = "/bin/pwd";
  EXPECT_EQ((co_await exec_file(pwd, {}, {.cwd = folder.path})).out, folder.path.native() + "\n");
  const auto listener = co_await listen({.path = folder.path / "socket"});
  EXPECT_TRUE(co_await connect({.path = folder.path / "socket"}));
}

TEST(Traps, AWholeNumberThatMayHaveBeenRoundedIsRefused) {
  EXPECT_THAT(thrown_by([] { (void)from_json(R"({"id":9007199254740993})")["id"].as<std::int64_t>(); }).what(),
              HasSubstr("may have been rounded"));
  EXPECT_EQ(from_json("-9007199254740991").as<std::int64_t>(), -9007199254740991);
  EXPECT_EQ(Value(9007199254740993).as<std::int64_t>(), 9007199254740993);
}

Task<std::string> word_later() {
  co_await immediate();
  co_return std::string(40, 'x');
}

ASYNC_TEST(Traps, ATaskHasOneAwaiterAndASharedOneAnyNumber) {
  const auto task = word_later();
  const auto await = [&]() -> Task<std::string> { co_return co_await task; };
  const auto first = await();
  EXPECT_THAT((co_await failure_of(await())).what(), HasSubstr("use a SharedTask"));
  EXPECT_EQ((co_await first).size(), 40U);
  EXPECT_THAT((co_await failure_of(await())).what(), HasSubstr("use a SharedTask"));

  const SharedTask shared(word_later());
  shared.get().cancel();
  const auto [one, other] = co_await all(shared.get(), shared.get());
  EXPECT_EQ(one + other + co_await shared, std::string(120, 'x'));
  const SharedTask failing(fail_later("lost"));
  for (int round = 0; round < 2; ++round) EXPECT_FALSE(std::get<0>(co_await all_settled(failing.get())).ok());
  bool was_cancelled = false;
  (void)SharedTask(hang(&was_cancelled));
  EXPECT_TRUE(was_cancelled);
}

ASYNC_TEST(Traps, AFailureThatNobodyAwaitsIsReportedAndStillThrown) {
  const auto child = spawn(fixture("native_jobs"), {"neglect"});
  EXPECT_EQ((co_await child.err().read()).value(), "brood: a task has failed, and is not awaited: too far\n");
  child.in().end();
  EXPECT_EQ(co_await child.out().read_all(), "then: too far\n");
}

ASYNC_TEST(Traps, ATimedChildsDescendantsDieWithTheProgram) {
  const auto child = spawn(fixture("native_jobs"), {"linger"});
  const auto grandchild = std::stoi((co_await child.out().read()).value());
  child.kill(SIGINT);
  co_await until_gone(grandchild);
}

ASYNC_TEST(Traps, AHoleStaysAHoleAndProgressStaysProgress) {
  const TempFolder folder;
  const auto pool = Pool::of_node(
      folder.write("jobs.js",
                   R"(exports.make = () => (process.send({ brood: 'result', value: 0 }), [[1, , 3], [, undefined]]);
    exports.show = (value) => require('util').inspect(value))"),
      {.size = 1});
  Event<Value> progress;
  Value heard;
  progress.on([&](const Value& value) { heard = value; });
  const auto arrays = co_await pool.call({.progress = &progress}, "make");
  EXPECT_EQ(heard["brood"], "result");
  EXPECT_EQ(co_await pool.call("show", arrays), "[ [ 1, <1 empty item>, 3 ], [ <1 empty item>, undefined ] ]");
  co_await pool.close();
}

TEST(Toolkit, APropertyCanBeAssignedAndReadingAddsNone) {
  Value value;
  EXPECT_TRUE(value["a"]["b"].is<Undefined>() && value.is<Undefined>());
  value["a"]["b"] = 1;
  value["list"] = Array{1, 2};
  value["list"][1] = value["a"];
  value["c"].set("d", value["absent"]["deeper"]);
  EXPECT_EQ(to_json(value), R"({"a":{"b":1},"list":[1,{"b":1}],"c":{}})");
  EXPECT_EQ(value.get<Object>().size(), 3U);
  EXPECT_THAT(thrown_by([&] { value["list"][2] = 1; }).what(), HasSubstr("none at that index"));
  EXPECT_THAT(thrown_by([&] { value["a"]["b"]["c"] = 1; }).what(), HasSubstr("expected an object"));
  Value& kept = value["late"];
  for (int count = 0; count < 20; ++count) (void)value["other"];
  EXPECT_THAT(thrown_by([&] { kept = 1; }).what(), HasSubstr("assign at once"));
}

TEST(Toolkit, FieldsKeepTheirDefaultsAndVectorsComeFromAnyTypedArray) {
  const auto settings = from_json(R"({"name":"a"})").as<Settings>();
  EXPECT_TRUE(settings.retries == 3 && settings.limit == 9);
  EXPECT_FALSE(from_json(R"({"name":"a","limit":null})").as<Settings>().limit);
  EXPECT_THAT(thrown_by([] { (void)from_json("{}").as<Settings>(); }).what(), HasSubstr("the field name"));

  const Value shorts = Buffer::of(std::vector<std::int16_t>{-1, 300});
  EXPECT_THAT(shorts.as<std::vector<double>>(), ElementsAre(-1, 300));
  EXPECT_THAT(Value(Buffer("\xFF")).as<std::vector<std::uint8_t>>(), ElementsAre(255));
  EXPECT_EQ(thrown_by([&] { (void)shorts.as<std::vector<std::uint8_t>>(); }).code(), std::errc::result_out_of_range);
}

ASYNC_TEST(Toolkit, ASemaphoreServesInOrderAndLosesNoPermit) {
  const Semaphore gate(1);
  auto held = gate.try_acquire();
  auto cancelled = gate.acquire();
  const auto second = gate.acquire();
  const auto third = gate.acquire();
  held.reset();
  EXPECT_FALSE(gate.try_acquire());
  cancelled.cancel();  // It has been handed the permit, and has not yet woken.
  {
    const auto permit = co_await second;
    EXPECT_TRUE(third.pending());
  }
  (void)co_await third;
  EXPECT_EQ(gate.available(), 1U);
}

ASYNC_TEST(Toolkit, JoinsSettleAllAndRaceAnyTypes) {
  const auto [failed, number, nothing] = co_await all_settled(fail_later("no"), later(2), immediate());
  EXPECT_TRUE(!failed.ok() && number.get() == 2 && nothing.ok());
  bool was_cancelled = false;
  const auto winner = co_await race(hang(&was_cancelled), word_later());
  EXPECT_TRUE(winner.index() == 1 && was_cancelled);

  const auto total = std::make_shared<std::atomic<int>>();
  const std::vector counters(5, total);
  const Pool pool({.size = 2});
  co_await pool.map(counters, [](const std::shared_ptr<std::atomic<int>>& counter) { ++*counter; });
  EXPECT_EQ(*total, 5);
}

ASYNC_TEST(Toolkit, AChildCanHaveATerminalWhoseCloseIsTheEnd) {
  const auto child = spawn("sh", {"-c", "stty -echo; stty size </dev/tty; read line; echo $line; stty size >&2"},
                           {.stdio = Stdio::terminal, .terminal_size = {.columns = 100, .rows = 30}});
  std::string shown;
  while (!shown.ends_with('\n')) shown += (co_await child.out().read()).value();
  child.resize_terminal({.columns = 50, .rows = 10});
  child.in().write("typed\n");
  EXPECT_EQ(shown + co_await child.out().read_all(), "30 100\r\ntyped\r\n10 50\r\n");
  EXPECT_TRUE((co_await child.wait()).ok());
}

thread_local int configured = 0;
void configure(int value) {
  if (value < 0) throw std::invalid_argument("negative");
  configured += value;
}
BROOD_JOB(configure);

int configuration(int how) {
  if (how < 0) (void)std::raise(SIGKILL);
  if (how > 0) std::this_thread::sleep_for(1h);
  return configured;
}
BROOD_JOB(configuration);

ASYNC_TEST(SetUp, ReachesWorkersThatJoinAndProcessesThatReplaceOthers) {
  for (const bool uses_processes : {false, true}) {
    const auto pool = uses_processes ? Pool::of_processes({.size = 1}) : Pool({.size = 1});
    const auto setting_up = pool.set_up(configure, 7);
    EXPECT_EQ(co_await pool.run(configuration, 0), 7);
    co_await setting_up;
    EXPECT_FALSE(std::get<0>(co_await all_settled(pool.set_up(configure, -1))).ok());
    if (uses_processes) co_await failure_of(pool.run(configuration, -1));
    pool.resize(2);
    const auto everywhere = co_await pool.run_on_all(configuration, 0);
    EXPECT_THAT(everywhere, ElementsAre(7, 7));
    co_await pool.close();
  }
}

ASYNC_TEST(ProcessPool, InABatchACrashFailsOneJobAndAStuckOneHoldsUpNone) {
  const auto pool = Pool::of_processes({.size = 2});
  std::vector<Task<int>> jobs;
  jobs.reserve(3000);
  for (int index = 0; index < 3000; ++index)
    jobs.push_back(pool.run(configuration, index == 1000 ? -1 : static_cast<int>(index == 2000)));
  auto stuck = std::exchange(jobs[2000], later(0));
  const auto outcomes = co_await all_settled(std::move(jobs));
  EXPECT_EQ(std::ranges::count(outcomes, false, &Settled<int>::ok), 1);
  EXPECT_TRUE(!outcomes[1000].ok() && stuck.pending());
  stuck.cancel();
  co_await pool.close();
}

}  // namespace
}  // namespace brood::test
