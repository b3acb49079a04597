// What is particular to one back end, and the formats.
#include <fmt/core.h>

#include "random_value.hpp"
#include "redis_server.hpp"
#include "store/lmdb/merge.hpp"
#include "store/lmdb/record_reader.hpp"
#include "store/lmdb/record_writer.hpp"
#include "store/redis_url.hpp"
#include "store/stored_value.hpp"

namespace brood::test {
namespace {

using detail::lmdb::Environment;
using detail::lmdb::Transaction;

constexpr StoreOptions shop{.app = "shop"};

std::map<std::string, std::string> entries_on_disk(const TempFolder& home) {
  const Environment environment(home / "apps/shop/store", shop.max_size, true);
  std::map<std::string, std::string> entries;
  Transaction(environment, Transaction::Mode::read).scan("a", [&](auto key, auto value) {
    return entries.emplace(key, value).second;
  });
  return entries;
}

TEST(EmbeddedStore, IsPrivateAndOutlastsItsProgramUnlessItIsInMemory) {
  const StoreHome home;
  for (int count = 1; count <= 2; ++count) {
    EXPECT_EQ(run([] { return Store(shop).incr("runs"); }), count);
    EXPECT_EQ(run([] { return Store({.url = "memory", .app = "shop"}).incr("runs"); }), 1);
  }
  EXPECT_EQ(std::filesystem::status(home / "apps/shop").permissions(), std::filesystem::perms::owner_all);
}

TEST(EmbeddedStore, ReadsVersionOneAndRefusesANewerFormat) {
  const StoreHome home;
  std::filesystem::create_directories(home / "apps/shop/store");
  const auto put = [&](std::string_view key, const std::string& value) {
    const Environment environment(home / "apps/shop/store", shop.max_size, true);
    Transaction transaction(environment, Transaction::Mode::write);
    transaction.put(key, value);
    transaction.commit();
  };
  const std::string never(8, '\0');
  put("v", "1");
  put("kcount", never + "42");
  put("ktext", never + "hello");
  put("kflag", never + "\xFF\x0FT");
  const auto read = run([] { return all(Store(shop).get("count"), Store(shop).get("text"), Store(shop).get("flag")); });
  EXPECT_EQ(read, std::make_tuple(Value(42), Value("hello"), Value(true)));
  put("v", "3");
  EXPECT_THAT(thrown_by([] { run([] { return Store(shop).get("count"); }); }).what(), HasSubstr("version 3"));
}

ASYNC_TEST(EmbeddedStore, ReclaimsExpiredKeysUnasked) {
  const StoreHome home;
  std::vector<Task<>> writes;
  writes.reserve(3000);
  for (int key = 0; key < 3000; ++key) writes.push_back(Store(shop).set(std::to_string(key), key, 50ms));
  co_await all(std::move(writes));
  co_await Store(shop).set("renewed", 1, 1h);
  while (!entries_on_disk(home).contains("krenewed")) co_await sleep(10ms);
  co_await Store(shop).expire("renewed", 2500ms);
  while (entries_on_disk(home).size() > 2) co_await sleep(10ms);
  EXPECT_THAT(entries_on_disk(home), ElementsAre(testing::Key("g"), testing::Key("v")));
}

ASYNC_TEST(EmbeddedStore, RefusesToGrowPastItsCapUntilSomethingIsDeleted) {
  const StoreHome home;
  const Store store({.app = "shop", .max_size = 1 << 20});
  const Value large = std::string(400'000, 'x');
  co_await all(store.set("a", large), store.set("b", large));
  const auto small = store.incr("beside");
  EXPECT_EQ((co_await failure_of(store.set("c", large))).code(), std::errc::no_space_on_device);
  EXPECT_EQ(co_await small, 1);
  co_await store.del("a");
  co_await store.set("c", large);
}

// The copy is what a power cut would leave: both segments have entries, and the database has none of them.
TEST(EmbeddedStore, RecoversFromItsJournalAllButAnEntryThatWasCutShort) {
  const StoreHome home;
  const auto folder = home.path / "apps/shop/store";
  std::filesystem::create_directories(folder);
  {
    const Environment environment(folder, shop.max_size, true);
    detail::JournalWriter journal(folder, detail::prepare_database(environment), true);
    journal.add("early", {"1"});
    journal.add("gone", {"1"});
    journal.flush();
    journal.begin_generation();
    for (const char* count : {"1", "2", "3"}) {
      journal.add("count", {count});
      journal.add("gone", {});
      journal.flush();
    }
  }
  auto segment = read_file_sync(folder / "journal-0");
  segment[segment.rfind("gone")] = '?';
  write_file_sync(folder / "journal-0", segment);
  write_file_sync(folder / "index", std::string(3 << 20, '\7'));
  for (int count = 3; count <= 4; ++count) {
    EXPECT_EQ(run([] { return all(Store(shop).list(), Store(shop).incr("count")); }),
              std::make_tuple(Words{"count", "early"}, count));
  }
}

/// In pages of three.
std::map<std::string, std::string> all_that_is_read(std::shared_ptr<const Environment> environment) {
  detail::RecordReader reader(std::move(environment));
  std::map<std::string, std::string> found;
  detail::Packet page;
  do {
    page = reader.answer({.op = detail::Op::list, .number = 3, .expected = page.expected}).value();
    for (const auto& key : keys_in(page, ""))
      RC_ASSERT(found.emplace(key, reader.answer({.op = detail::Op::get, .key = key}).value().value.value()).second);
  } while (page.expected);
  return found;
}

TEST(EmbeddedStore, AgreesWithAMapThroughAnyWritesMergesAndCrashes) {
  const TempFolder top;
  int trial = 0;
  check_property([&](const std::vector<std::uint16_t>& steps) {
    auto folder = top.path / std::to_string(trial++ % 2);
    std::filesystem::remove_all(folder);
    std::filesystem::create_directories(folder);
    const auto environment = std::make_shared<const Environment>(folder, shop.max_size, false);
    std::optional<detail::JournalWriter> journal(std::in_place, folder, detail::prepare_database(*environment), false);
    std::map<std::string, std::string> model;
    const auto& index = [&]() -> auto& { return journal.value().journal().index(); };
    for (const auto step : steps) {
      const auto key = std::to_string(step / 16 % 12);
      const auto kind = step % 16;
      if (kind < 8) journal.value().add(key, {model[key] = std::to_string(step)});
      if (kind >= 8 && kind < 11) journal.value().add(key, {}), model.erase(key);
      if (kind >= 11) journal.value().flush();
      if (kind == 12 && index().oldest == index().newest) journal.value().begin_generation();
      if (kind == 13) detail::merge(journal.value().journal(), *environment);
      if (kind == 14 && step % 3 == 0) journal.emplace(folder, detail::prepare_database(*environment), false);
    }
    journal.value().flush();
    RC_ASSERT(all_that_is_read(environment) == model);
  });
}

// It writes several generations, so each segment is used again while the readers are in it.
ASYNC_TEST(EmbeddedStore, GivesReadersWholeAndRisingValuesWhileItMerges) {
  const StoreHome home;
  constexpr int rounds = 220;
  const Worker<int> reader([](Port<int> parent) -> Task<> {
    for (int seen = 0; seen < rounds;) {
      const auto [number, text] = co_await all(Store(shop).get("round"), Store(shop).get("text"));
      if (number.is_nullish() || text.is_nullish()) continue;
      const auto& bytes = text.get<std::string>();
      EXPECT_EQ(bytes, std::string(1 << 20, bytes[0]));
      EXPECT_GE(number.as<int>(), std::exchange(seen, number.as<int>()));
    }
    parent.post(0);
  });
  for (int round = 1; round <= rounds; ++round) {
    const Value text = std::string(1 << 20, static_cast<char>('a' + round % 26));
    co_await all(Store(shop).set("text", text), Store(shop).set("round", round));
  }
  co_await reader.receive();
  for (const char* name : {"journal-0", "journal-1"})
    EXPECT_LT(std::filesystem::file_size(home.path / "apps/shop/store" / name), 70U << 20U);
}

ASYNC_TEST(EmbeddedStore, ShowsAnotherThreadWhatIsOnlyInTheJournal) {
  const StoreHome home;
  const Worker<int> reader([](Port<int> parent) -> Task<> {
    while (co_await parent.receive()) parent.post((co_await Store(shop).get("count")).as<int>());
  });
  for (int round = 1; round <= 50; ++round) {
    std::vector<Task<std::int64_t>> writes(100);
    for (auto& write : writes) write = Store(shop).incr("count");
    co_await all(std::move(writes));
    reader.post(0);
    EXPECT_EQ(co_await reader.receive(), round * 100);
  }
  co_await reader.terminate();
}

// Each program is the host until it ends, in the middle of the others' calls.
ASYNC_TEST(EmbeddedStore, PassesFromOneLoneProgramToTheNextWithoutLosingOrRepeatingAWrite) {
  const StoreHome home;
  const auto add = [](int program) {
    return exec_file(fixture("store_user"), {"add", std::to_string(20 + program * 10)});
  };
  const std::vector programs{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  co_await each_limit(programs, 4, add);
  EXPECT_EQ((co_await exec_file(fixture("store_user"), {"add", "1"})).out, "901\n");
}

ASYNC_TEST(EmbeddedStore, IsHostedByTheLibrarysPrimary) {
  const StoreHome home;
  EXPECT_EQ((co_await exec_file(fixture("store_user"), {"cluster"})).out, "3 workers, 300 hits\n");
}

ASYNC_TEST(RedisStore, FailsWhileRedisIsAwayAndThenCarriesOn) {
  RedisServer redis;
  co_await redis.start();
  const Store store({.url = redis.url, .timeout = 50s});
  const Bus bus({.url = redis.url, .timeout = 50s});
  const auto news = co_await bus.subscribe("news");
  co_await store.incr("hits");

  redis.process.kill(SIGSTOP);
  auto in_doubt = store.incr("hits");
  co_await immediate();
  co_await redis.kill();
  EXPECT_THAT((co_await failure_of(std::move(in_doubt))).what(), HasSubstr("may or may not"));
  const auto refused = co_await failure_of(Store({.url = redis.url, .timeout = 50ms}).get("hits"));
  EXPECT_THAT(refused.what(), HasSubstr("reach Redis at 127.0.0.1"));

  const auto patient = store.incr("hits");
  co_await redis.start();
  EXPECT_EQ(co_await patient, 1);
  EXPECT_TRUE((co_await news.receive()).is_gap);
  co_await bus.publish("news", "back");
  EXPECT_EQ((co_await news.receive()).value, "back");
}

ASYNC_TEST(RedisStore, GivesUpOnASilentRedis) {
  RedisServer redis;
  co_await redis.start();
  redis.process.kill(SIGSTOP);
  EXPECT_EQ((co_await failure_of(Store({.url = redis.url, .timeout = 50ms}).incr("hits"))).code(),
            std::errc::timed_out);
  redis.process.kill(SIGCONT);
  EXPECT_EQ(co_await Store({.url = redis.url, .timeout = 50s}).incr("hits"), 1);
}

ASYNC_TEST(RedisStore, SubscribesAgainWhenItsServerHasStoppedAnswering) {
  RedisServer redis;
  co_await redis.start();
  const Bus bus({.url = redis.url, .timeout = 1s});
  const auto news = co_await bus.subscribe("news");
  redis.process.kill(SIGSTOP);
  co_await failure_of(bus.publish("news", 1));
  co_await failure_of(bus.publish("news", 2));
  co_await failure_of(bus.publish("news", 3));
  redis.process.kill(SIGCONT);
  EXPECT_TRUE((co_await news.receive()).is_gap);
}

ASYNC_TEST(RedisStore, LogsInAndNeverShowsThePassword) {
  RedisServer redis({"--requirepass", "s3@c/ret"});
  co_await redis.start();
  const auto with = [&](const std::string& password) {
    return Store({.url = "redis://" + password + "@" + redis.url.substr(8), .timeout = 50s}).incr("hits");
  };
  EXPECT_EQ(co_await with(":s3%40c%2Fret"), 1);
  EXPECT_EQ(co_await with("default:s3@c/ret"), 2);
  const auto wrong = co_await failure_of(with(":s3cond"));
  EXPECT_THAT(wrong.what(), testing::AllOf(HasSubstr("WRONGPASS"), testing::Not(HasSubstr("s3"))));
  EXPECT_THAT((co_await failure_of(with(""))).what(), HasSubstr("NOAUTH"));
}

TEST(RedisUrl, NamesEachFaultWithoutRepeatingTheText) {
  EXPECT_EQ(detail::RedisUrl::parse("redis://u:p@[::1]:7/2"), (detail::RedisUrl{{{"::1", 7}}, {"u", "p"}, 2}));
  EXPECT_EQ(detail::RedisUrl::parse("rediss+sentinel://p?@a,b:1/my%2Fapp/3?ca=/c%40&sentinel_password=s"),
            (detail::RedisUrl{{{"a", 26379}, {"b", 1}}, {"", "p?"}, 3, "my/app", {"", "s"}, true, "/c@"}));
  for (const std::string url :
       {"redis://:secret@", "redis://h:secret", "redis://h/secret", "rediss://h?ca=secret", "redis://h?ca=/secret",
        "redis://:secret@a,b", "redis+sentinel://:secret@h", "redis+secret://h", "secret", "redis://:secret%@h",
        "redis://h?password=secret", "redis://:secret.h:6379"})
    EXPECT_THAT(thrown_by([&] { Store({.url = url}); }).what(),
                testing::AllOf(HasSubstr("the store's URL"), testing::Not(HasSubstr("secret"))));
}

TEST(RedisUrl, GivesBackAnyEscapedPassword) {
  check_property([](const std::string& password, std::uint16_t port, bool has_sentinels) {
    std::string escaped;
    for (const char byte : password) escaped += fmt::format("%{:02X}", static_cast<unsigned char>(byte));
    const auto url =
        detail::RedisUrl::parse(fmt::format("rediss{}://:{}@h:{}/7", has_sentinels ? "+sentinel" : "", escaped, port));
    RC_ASSERT(url.login.password == password && url.addresses.at(0).port == port);
    RC_ASSERT((has_sentinels ? url.primary_name : std::to_string(url.database)) == "7");
  });
}

TEST(Passwords, AreHiddenInEveryUrlOfAText) {
  for (const auto& [text, shown] : std::map<std::string, std::string>{
           {"--store=redis://u:p@ss@host", "--store=redis://***@host"},
           {"REDIS://a/b c@host", "REDIS://***@host"},
           {"postgres://u:a/b c://d@host/db", "postgres://***@host/db"},
           {"redis://:a@one, then amqp://u:b@two", "redis://***@one, then amqp://***@two"},
           {"redis://one:1 or https://token@two", "redis://one:1 or https://***@two"},
           {"redis+sentinel://a/b@h/m?sentinel_password=c", "redis+sentinel://***@h/m?sentinel_password=***"},
           {"mysql://host/db?user=u&Password=a&ssl=1", "mysql://host/db?user=u&Password=***&ssl=1"}})
    EXPECT_EQ(detail::without_password(text), shown);
  for (const std::string text : {"at file:///app/node_modules/@scope/a.js:1:2", "http://[::1]:80/@vite/client",
                                 "see https://example.com or ask me@example.com", "redis://host\nme@example.com"})
    EXPECT_EQ(detail::without_password(text), text);
}

TEST(StoreFormats, AnErrorWithAWildNumberIsMalformed) {
  EXPECT_EQ(thrown_by([] { detail::throw_if_error({.op = detail::Op::error, .number = -1e299}); }).code(),
            std::errc::protocol_error);
}

TEST(StoreFormats, ValuesAndPacketsSurviveARoundTrip) {
  check_property([](const std::string& key, std::uint32_t id) {
    const auto value = *any_value(Serialization::advanced);
    const detail::Packet packet{.op = detail::Op::swap, .id = id, .key = key, .value = detail::to_stored(value)};
    detail::ByteBuffer bytes;
    write_packet(packet, bytes);
    RC_ASSERT(detail::read_packet(bytes.view().substr(4)) == packet);
    RC_ASSERT(detail::from_stored(packet.value) == value);
    RC_ASSERT_THROWS_AS(detail::read_packet(bytes.view().substr(4, id % (bytes.size() - 4))), Error);
  });
}

}  // namespace
}  // namespace brood::test
