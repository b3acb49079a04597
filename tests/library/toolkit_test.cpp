#include <list>
#include <numeric>

#include "support.hpp"

namespace brood::test {
namespace {

ASYNC_TEST(File, IsWrittenAppendedToAndRead) {
  const TempFolder folder;
  co_await write_file(folder / "a", "one ");
  co_await append_file(folder / "a", "two");
  EXPECT_EQ(co_await read_file(folder / "a"), "one two");
  EXPECT_THAT(co_await read_file("/proc/self/status"), HasSubstr("Threads"));
  EXPECT_EQ((co_await failure_of(read_file(folder / "absent"))).subject(), folder / "absent");
  EXPECT_EQ((co_await failure_of(read_file(folder.path))).code(), std::errc::is_a_directory);
  EXPECT_EQ((co_await failure_of(write_file("/dev/full", "x"))).code(), std::errc::no_space_on_device);
  read_file(folder / "a").cancel();
}

ASYNC_TEST(File, StreamsCopyAFileAndReportAFullDisk) {
  const TempFolder folder;
  std::string contents;
  while (contents.size() < 5'000'000) contents += std::to_string(contents.size());
  auto from = co_await open_file(folder.write("from", contents));
  auto to = co_await open_file(folder / "to", FileMode::write);
  co_await pipe(from, to);
  EXPECT_TRUE(read_file_sync(folder / "to") == contents);

  auto full = open_file_sync("/dev/full", FileMode::append);
  full.write("x");
  EXPECT_EQ((co_await failure_of(full.drained())).code(), std::errc::no_space_on_device);
}

ASYNC_TEST(Dns, FindsLocalhostAndPassesAddressesThrough) {
  EXPECT_THAT(co_await lookup("localhost"), testing::Contains("127.0.0.1"));
  EXPECT_THAT(co_await lookup("::1"), ElementsAre("::1"));
  EXPECT_EQ((co_await failure_of(lookup(""))).operation(), "look up");
}

Task<> trickle(Stream to, std::string text, std::size_t step) {
  for (std::size_t start = 0; start < text.size(); start += step) {
    to.write(text.substr(start, step));
    co_await immediate();
  }
  to.end();
}

Task<Words> lines_of(std::string text, std::size_t step, std::size_t longest = 1 << 20) {
  auto [reader, writer] = make_socket_pair();
  const auto writing = trickle(std::move(writer), std::move(text), step);
  Lines lines(reader, longest);
  Words found;
  while (const auto line = co_await lines.next()) found.emplace_back(*line);
  EXPECT_FALSE(co_await lines.next());
  co_return found;
}

TEST(Lines, AreTheSameHoweverTheTextIsCut) {
  check_property([] {
    const auto text = *rc::gen::container<std::string>(rc::gen::element('a', 'b', '\r', '\n'));
    Words expected(1);
    for (std::size_t index = 0; index < text.size(); ++index) {
      if (text.compare(index, 2, "\r\n") == 0) ++index;
      text[index] == '\r' || text[index] == '\n' ? (void)expected.emplace_back()
                                                 : expected.back().push_back(text[index]);
    }
    if (expected.back().empty()) expected.pop_back();
    const auto step = *rc::gen::inRange<std::size_t>(1, 20);
    RC_ASSERT(run([&] { return lines_of(text, step); }) == expected);
  });
}

ASYNC_TEST(Lines, MayBeLongerThanTheBufferButNotThanTheLimit) {
  const std::string line(300'000, 'x');
  EXPECT_THAT(co_await lines_of("a\n" + line + "\nb", 100'000), ElementsAre("a", line, "b"));
  EXPECT_EQ((co_await failure_of(lines_of(line, 100'000, 299'999))).code(), std::errc::value_too_large);
}

ASYNC_TEST(Limit, RunsAtMostThatManyAndKeepsTheOrderOfResults) {
  std::list<int> numbers(20);
  std::iota(numbers.begin(), numbers.end(), 0);
  int running = 0;
  int most = 0;
  const auto negate = [&](int number) -> Task<int> {
    most = std::max(most, ++running);
    for (int turn = 0; turn < number % 5; ++turn) co_await immediate();
    --running;
    co_return -number;
  };
  const auto results = co_await map_limit(numbers, 3, negate);
  EXPECT_EQ(most, 3);
  EXPECT_TRUE(std::ranges::equal(results, numbers, {}, std::negate()));
  EXPECT_EQ((co_await failure_of(each_limit(numbers, 0, negate))).code(), std::errc::invalid_argument);
}

ASYNC_TEST(Limit, AFailureCancelsTheOthersAndStartsNoMore) {
  bool cancelled = false;
  int started = 0;
  const auto action = [&](int) -> Task<> {
    if (++started == 1) co_await hang(&cancelled);
    co_await fail_later("second");
  };
  EXPECT_EQ((co_await failure_of(each_limit(std::vector<int>(10), 2, action))).operation(), "second");
  EXPECT_EQ(started, 2);
  EXPECT_TRUE(cancelled);
}

ASYNC_TEST(EventJoin, WhenAllAndWhenAnyListenOnlyAsLongAsTheyNeedTo) {
  Event<int> number;
  Event<std::string> word;
  const auto both = when_all(number, word);
  const auto either = when_any(number, word);
  word.emit("first");
  EXPECT_EQ(std::get<1>(co_await either), "first");
  EXPECT_TRUE(both.pending());
  number.emit(1);
  EXPECT_EQ(co_await both, std::make_tuple(1, "first"));
  when_any(number, word).cancel();
  EXPECT_FALSE(number.has_listeners() || word.has_listeners());
}

ASYNC_TEST(EventJoin, OnAllFiresAgainOnEachLaterFiring) {
  Event<int> left;
  Event<int> right;
  std::vector<int> sums;
  {
    const auto listening = on_all([&](int a, int b) { sums.push_back(a + b); }, left, right);
    left.emit(1);
    left.emit(2);
    right.emit(10);
    left.emit(3);
  }
  right.emit(20);
  EXPECT_THAT(sums, ElementsAre(12, 13));
  co_return;
}

ASYNC_TEST(EventJoin, AfterAndGatherKeepTheirOrders) {
  Event<std::size_t, char> event;
  const auto as_fired = after(2, event);
  const auto by_position = gather(3, event);
  for (const std::size_t position : {2U, 0U, 1U}) event.emit(position, "abc"[position]);
  EXPECT_THAT(co_await as_fired, ElementsAre(std::make_tuple(2, 'c'), std::make_tuple(0, 'a')));
  EXPECT_THAT(co_await by_position, ElementsAre('a', 'b', 'c'));
}

ASYNC_TEST(EventJoin, AFailureCancelsTheJoin) {
  Event<int> result;
  Event<Error> failure;
  auto join = or_fail(after(2, result), failure);
  failure.emit(Error({}, "fetch", ""));
  EXPECT_EQ((co_await failure_of(std::move(join))).operation(), "fetch");
  EXPECT_FALSE(result.has_listeners());
}

TEST(LoopThread, GivesResultsAndErrorsToAnyThread) {
  std::future<void> unfinished;
  std::future<int> called_back;
  {
    const LoopThread loop;
    EXPECT_EQ(loop.submit([] { return later(5); }).get(), 5);
    EXPECT_NE(loop.submit([] { return std::this_thread::get_id(); }).get(), std::this_thread::get_id());
    EXPECT_EQ(thrown_by([&] { loop.submit([] { return fail_later("job"); }).get(); }).operation(), "job");
    unfinished = loop.submit([] { return sleep(5ms); });
    loop.submit([] { return later(6); }, [&](std::future<int> result) { called_back = std::move(result); });
  }
  EXPECT_NO_THROW(unfinished.get());
  EXPECT_EQ(called_back.get(), 6);
}

TEST(LoopRef, ToALoopThatHasEndedBreaksThePromise) {
  std::optional<LoopRef> ended;
  run([&] { ended = LoopRef::current(); });
  EXPECT_THROW(ended->submit([] { return 1; }).get(), std::future_error);
  std::future<int> called_back;
  ended->submit([] { return 1; }, [&](std::future<int> result) { called_back = std::move(result); });
  ASSERT_TRUE(called_back.valid());
  EXPECT_THROW(called_back.get(), std::future_error);
}

}  // namespace
}  // namespace brood::test
