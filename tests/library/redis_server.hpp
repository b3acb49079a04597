#pragma once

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
  WorkingFolder inside{path};
};

}  // namespace brood::test
