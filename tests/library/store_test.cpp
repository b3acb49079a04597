// What holds on every back end.
#include <ranges>
#include <set>

#include "redis_server.hpp"
#include "store/client/loop_backend.hpp"

namespace brood::test {
namespace {

Task<> until_expired(const Store& store, std::string key) {
  for (Value value = 0; !value.is_nullish(); co_await sleep(1ms)) value = co_await store.get(key);
}

BACK_END_TEST(Store, GivesBackEveryKindOfValue) {
  const Store store(options);
  const Array values{0,
                     -0.0,
                     -17,
                     0.5,
                     1e300,
                     "",
                     "17",
                     "-0",
                     "007",
                     "h\xC3\xA9llo\r\n",
                     "\xED\xA0\x80",
                     true,
                     nullptr,
                     Date(5.0),
                     BigInt(1),
                     Buffer(std::string("\xFF\0", 2)),
                     Object{{"tags", Array{1, "b"}}},
                     std::string(3'000'000, 'x')};
  for (const auto& value : values) {
    co_await store.set("key", value);
    EXPECT_EQ(co_await store.get("key"), value);
  }
  EXPECT_TRUE(co_await store.del("key"));
  EXPECT_FALSE(co_await store.del("key"));
  EXPECT_EQ(co_await store.get("key"), Value());
}

BACK_END_TEST(Store, KeepsTheOrderOfCallsThatWereNotAwaited) {
  const Store store(options);
  for (int round = 0; round < 3; ++round) {
    std::vector<Task<>> writes;
    std::vector<Task<Value>> reads;
    for (int number = 0; number < 100; ++number) {
      writes.push_back(store.set("key", number));
      reads.push_back(store.get("key"));
    }
    const auto seen = co_await all(std::move(reads));
    for (std::size_t number = 0; number < seen.size(); ++number) EXPECT_EQ(seen[number], number);
    co_await all(std::move(writes));
  }
}

BACK_END_TEST(Store, ExpiresAndRenewsKeys) {
  const Store store(options);
  co_await all(store.set("renewed", 1, 1h), store.set("kept", 1, 1h), store.set("replaced", 1, 1ms),
               store.set("replaced", 2));
  co_await store.set("stillborn", 1, -1s);
  EXPECT_TRUE(co_await store.expire("kept", std::nullopt));
  EXPECT_TRUE(co_await store.expire("kept", std::nullopt));
  EXPECT_TRUE(co_await store.expire("renewed", 5ms));
  co_await until_expired(store, "renewed");
  EXPECT_FALSE(co_await store.expire("renewed", 1h));
  EXPECT_FALSE(co_await store.del("renewed"));
  EXPECT_THAT(co_await store.list(), ElementsAre("kept", "replaced"));
}

BACK_END_TEST(Store, TellsHowLongAKeyHasLeft) {
  const Store store(options);
  const auto writes = all(store.set("brief", 1, 1h), store.set("lasting", 1));
  const auto [brief, lasting, absent] = co_await all(store.ttl("brief"), store.ttl("lasting"), store.ttl("absent"));
  EXPECT_TRUE(brief > 50min && brief <= 1h);
  EXPECT_EQ(lasting, Duration::max());
  EXPECT_EQ(absent, std::nullopt);
  co_await writes;
}

BACK_END_TEST(Store, ScansEveryKeyThatStaysWhileOthersComeAndGo) {
  const Store store(options);
  const auto numbers = std::views::iota(0, 21'000);
  const auto set = [&](int number) { return store.set("key " + std::to_string(number), 1); };
  co_await each_limit(numbers, 2000, set);
  std::set<std::string> seen;
  auto keys = store.scan("key ");
  while (const auto key = co_await keys.next()) {
    if (key->ends_with("new") || !seen.insert(*key).second || seen.size() % 1000 != 0) continue;
    co_await all(store.del(*key), store.set(*key + " new", 1));
  }
  EXPECT_EQ(seen.size(), numbers.size());
}

BACK_END_TEST(Store, CountsAndRefusesWhatIsNoCount) {
  const Store store(options);
  EXPECT_EQ(co_await store.incr("hits"), 1);
  EXPECT_EQ(co_await store.incr("hits", -5, 1ms), -4);
  co_await store.incr("window", 1, 20ms);
  co_await until_expired(store, "window");
  EXPECT_EQ(co_await store.get("hits"), -4);

  constexpr std::int64_t largest = (std::int64_t{1} << 53) - 1;
  EXPECT_EQ(co_await store.incr("large", largest), largest);
  const Array unfit{largest, "7", "07", "x", 0.5, true};
  for (const auto& value : unfit) {
    co_await store.set("key", value);
    EXPECT_EQ((co_await failure_of(store.incr("key"))).code(), std::errc::result_out_of_range);
    EXPECT_EQ(co_await store.get("key"), value);
  }
}

BACK_END_TEST(Store, SetsOnlyWhatWasExpected) {
  const Store store(options);
  const Value first = Object{{"a", 1}, {"b", 2}};
  const Value reordered = Object{{"b", 2}, {"a", 1}};
  EXPECT_FALSE(co_await store.compare_and_set("key", "", 1));
  EXPECT_TRUE(co_await store.compare_and_set("key", {}, first));
  EXPECT_FALSE(co_await store.compare_and_set("key", {}, 1));
  EXPECT_EQ(co_await all(store.compare_and_set("key", reordered, 1), store.get("key")),
            std::make_tuple(true, Value(1)));
  EXPECT_FALSE(co_await store.compare_and_set("key", "1", 2));
  EXPECT_TRUE(co_await store.compare_and_set("key", 1, {}));
  EXPECT_TRUE(co_await store.compare_and_set("key", {}, "lock", 5ms));
  co_await until_expired(store, "key");
}

BACK_END_TEST(Store, ListsByPrefixAndKeepsAppsApart) {
  const Store store(options);
  const Words keys{"", "a*", "a*[1]", "a\\", "ab", "b b\r\n", "\xC3\xA9"};
  for (const auto& key : keys) co_await store.set(key, 1);
  EXPECT_EQ(co_await store.list(), keys);
  EXPECT_THAT(co_await store.list("a*"), ElementsAre("a*", "a*[1]"));
  EXPECT_THAT(co_await store.list("\xC3"), ElementsAre("\xC3\xA9"));
  options.app = "sho";
  const Store other(options);
  EXPECT_THAT(co_await other.list(), testing::IsEmpty());
}

BACK_END_TEST(Store, RefusesWhatIsPastItsLimits) {
  const Store store(options);
  const std::string longest(500, 'k');
  const Value huge = std::string((64 << 20) + 1, 'x');
  co_await store.set(longest, 1, 1h);
  EXPECT_THAT((co_await failure_of(store.get(longest + "k"))).what(), HasSubstr("longer than 500 bytes"));
  EXPECT_THAT((co_await failure_of(store.del(std::string_view("a\0", 2)))).what(), HasSubstr("NUL"));
  EXPECT_THAT((co_await failure_of(store.list(std::string_view("\0q", 2)))).what(), HasSubstr("NUL"));
  EXPECT_THAT((co_await failure_of(store.set("key", {}))).what(), HasSubstr("undefined"));
  EXPECT_THAT((co_await failure_of(store.set("key", huge))).what(), HasSubstr("64 MiB"));
  EXPECT_EQ(co_await store.get(longest), 1);
}

BACK_END_TEST(Store, GoesOnAfterEachCallIsCancelled) {
  const Store store(options);
  const Bus bus(options);
  for (int round = 1; round <= 2; ++round) {
    store.get("key").cancel();
    store.set("key", 1).cancel();
    store.expire("key", 1h).cancel();
    store.compare_and_set("key", 1, 2).cancel();
    store.del("key").cancel();
    store.list().cancel();
    store.incr("count").cancel();
    bus.subscribe("topic").cancel();
    bus.publish("topic", 1).cancel();
    EXPECT_EQ(co_await store.get("count"), round);
  }
}

Task<> add_hundred(std::string url) {
  const Store store({.url = url, .app = "shop", .timeout = 50s});
  for (int count = 0; count < 100; ++count) co_await store.incr("count");
}

BACK_END_TEST(Store, IsSharedByThreads) {
  const Store store(options);
  co_await store.set("count", 0);
  const Pool pool({.size = 3});
  const std::string url(options.url);
  co_await pool.run_on_all(add_hundred, url);
  EXPECT_EQ(co_await store.get("count"), 300);
}

BACK_END_TEST(Bus, DeliversInOrderToEachSubscriberOfTheTopic) {
  const Bus bus(options);
  co_await bus.publish("news", "too early");
  const auto first = co_await bus.subscribe("news");
  const auto second = co_await bus.subscribe("news");
  const auto other = co_await bus.subscribe("new*");
  co_await bus.subscribe("news");
  first.receive().cancel();
  std::vector<Task<>> sent;
  sent.reserve(1000);
  for (int number = 0; number < 1000; ++number) sent.push_back(bus.publish("news", number));
  co_await all(std::move(sent));
  co_await bus.publish("new*", "own");
  for (int number = 0; number < 1000; ++number) {
    EXPECT_EQ((co_await first.receive()).value, number);
    EXPECT_EQ((co_await second.receive()).value, number);
  }
  EXPECT_EQ((co_await other.receive()).value, "own");
}

BACK_END_TEST(Bus, TakesAMessageThatCannotBeDecodedForAGap) {
  const Bus bus(options);
  const auto news = co_await bus.subscribe("news");
  const auto sending = detail::loop_backend(detail::StoreConfig::of(options))
                           .perform({.op = detail::Op::publish, .key = "news", .value = "\xFF\x0F?"});
  co_await sending;
  co_await bus.publish("news", "whole");
  EXPECT_EQ((co_await news.receive()).missed, 1U);
  EXPECT_EQ((co_await news.receive()).value, "whole");
}

BACK_END_TEST(Bus, TellsASlowSubscriberWhatItMissed) {
  const Bus bus(options);
  const auto slow = co_await bus.subscribe("news");
  const auto quick = co_await bus.subscribe("news");
  const Value megabyte = std::string(1 << 20, 'x');
  for (int count = 0; count < 20; ++count) {
    co_await bus.publish("news", megabyte);
    EXPECT_FALSE((co_await quick.receive()).is_gap);
  }
  for (int count = 0; count < 16; ++count) EXPECT_FALSE((co_await slow.receive()).is_gap);
  co_await bus.publish("news", "after");
  EXPECT_EQ((co_await slow.receive()).missed, 4U);
  EXPECT_EQ((co_await slow.receive()).value, "after");
}

}  // namespace
}  // namespace brood::test
