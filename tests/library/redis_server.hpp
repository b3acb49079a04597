#pragma once

#include <list>

#include "support.hpp"

namespace brood::test {

/// A real redis-server, on a port that stays reserved for it while it is down.
class RedisServer {
 public:
  explicit RedisServer(Words options = {});

  Task<> start();
  /// As a crash would.
  Task<> kill();
  /// Runs a command, in which no word has a space.
  Task<> order(std::string_view command) const;

  std::string url;
  ChildProcess process;

 private:
  TempFolder folder_;
  Fd reservation_;
  Words options_;
};

/// Gives this thread's stores a fresh $BROOD_HOME.
struct StoreHome : TempFolder {
  /// A store that outlives this puts its files back, so they are deleted again when the tests end.
  StoreHome() {
    static std::list<TempFolder> leftovers;
    std::filesystem::remove(std::exchange(leftovers.emplace_back().path, path));
  }

  WorkingFolder inside{path};
};

Task<> on_redis(Task<> (*body)(StoreOptions));

/// A test that runs on each kind of store, with its `options`.
#define BACK_END_TEST(suite, name)                                                    \
  Task<> suite##name##_on(StoreOptions options);                                      \
  TEST(suite##OnDisk, name) {                                                         \
    const StoreHome home;                                                             \
    run_and_check([] { return suite##name##_on({.url = "disk", .app = "shop"}); });   \
  }                                                                                   \
  TEST(suite##InMemory, name) {                                                       \
    const StoreHome home;                                                             \
    run_and_check([] { return suite##name##_on({.url = "memory", .app = "shop"}); }); \
  }                                                                                   \
  TEST(suite##OnRedis, name) {                                                        \
    run_and_check([] { return on_redis(suite##name##_on); });                         \
  }                                                                                   \
  Task<> suite##name##_on(StoreOptions options)

}  // namespace brood::test
