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

}  // namespace brood::test
