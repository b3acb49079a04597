// What becomes of a store whose files are deleted or replaced while it runs.
#include <fcntl.h>

#include "redis_server.hpp"
#include "store/lmdb/record_writer.hpp"

namespace brood::test {
namespace {

namespace fs = std::filesystem;

constexpr StoreOptions depot{.app = "depot"};

Task<> count_in_bulk(int times) {
  std::vector<Task<std::int64_t>> writes(static_cast<std::size_t>(times));
  for (auto& write : writes) write = Store(depot).incr("count");
  co_await all(std::move(writes));
}

Task<int> stored_count() { co_return (co_await Store(depot).get("count")).as<int>(); }

// Each takes one step, so that the store cannot put its files back halfway through.
void delete_at_once(const TempFolder& home, const fs::path& path) {
  fs::rename(path, home / "trash");
  fs::remove_all(home / "trash");
}

void swap_at_once(const fs::path& one, const fs::path& other) {
  ASSERT_EQ(renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE), 0);
}

/// What a host would find if this one were killed now.
int count_after_a_crash(const fs::path& folder) {
  const TempFolder copy;
  for (const char* name : {"journal-0", "journal-1", "data.mdb"}) copy.write(name, read_file_sync(folder / name));
  detail::RecordWriter writer(std::make_shared<detail::lmdb::Environment>(copy.path, depot.max_size, true), true);
  const detail::Packet read{.op = detail::Op::get, .key = "count"};
  return std::stoi(writer.write({&read, 1}).answers.at(0).value.value());
}

ASYNC_TEST(StoreFiles, ArePutBackBeforeAWriteIsAcknowledgedAndReadersFollow) {
  const StoreHome home;
  const auto folder = home.path / "apps/depot/store";
  const Worker<int> reader([](Port<int> parent) -> Task<> {
    while (co_await parent.receive()) parent.post(co_await stored_count());
  });
  int count = 0;
  for (const auto& lost : {home.path / "apps", folder, folder / "data.mdb", folder / "journal-0", folder / "journal-1",
                           folder / "lock.mdb", folder / "index"}) {
    co_await count_in_bulk(50);
    delete_at_once(home, lost);
    co_await count_in_bulk(50);
    count += 100;
    EXPECT_EQ(count_after_a_crash(folder), count) << lost;
    for (int read = 0; read < 3; ++read) {
      reader.post(0);
      EXPECT_EQ(co_await reader.receive(), count) << lost;
    }
  }
  co_await reader.terminate();
}

TEST(StoreFiles, ArePutBackAtAStopAndWhileIdle) {
  const StoreHome home;
  run([&]() -> Task<> {
    co_await count_in_bulk(1);
    delete_at_once(home, home / "apps");
    while (!fs::exists(home / "apps/depot/store/index")) co_await sleep(10ms);
    delete_at_once(home, home / "apps");
  });
  EXPECT_EQ(run(stored_count), 1);
}

TEST(StoreFiles, OfAnotherStoreInTheirPlaceAreKeptAside) {
  const StoreHome home;
  const auto folder = home.path / "apps/depot/store";
  run([] { return count_in_bulk(1); });
  fs::copy(folder, home / "backup");
  run([&]() -> Task<> {
    co_await count_in_bulk(1);
    swap_at_once(folder, home / "backup");
    co_await count_in_bulk(1);
  });
  EXPECT_EQ(run(stored_count), 3);
  std::vector<int> aside;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.is_directory()) aside.push_back(count_after_a_crash(entry.path()));
  }
  EXPECT_THAT(aside, ElementsAre(1));
}

ASYNC_TEST(StoreFiles, ThatCannotBePutBackFailEachWriteUntilTheyCan) {
  const StoreHome home;
  const auto folder = home.path / "apps/depot/store";
  co_await count_in_bulk(1);
  swap_at_once(home / "apps", home.write("obstacle", ""));
  EXPECT_THAT((co_await failure_of(count_in_bulk(1))).what(), HasSubstr("Not a directory"));
  EXPECT_EQ(co_await stored_count(), 1);
  const auto elsewhere = home.path / "rival/depot/store";
  fs::create_directories(elsewhere);
  {
    const detail::RecordWriter rival(std::make_shared<detail::lmdb::Environment>(elsewhere, depot.max_size, true),
                                     true);
    swap_at_once(home / "apps", home / "rival");
    EXPECT_THAT((co_await failure_of(count_in_bulk(1))).what(), HasSubstr("another running app"));
  }
  co_await count_in_bulk(1);
  EXPECT_EQ(count_after_a_crash(folder), 2);
}

}  // namespace
}  // namespace brood::test
