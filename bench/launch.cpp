// launch BALLAST_MIB [BARE_PROGRAM]: launches/s of `true` with its output captured, four at once.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loads.hpp"

using namespace brood;

constexpr int at_once = 4;

/// The limit: no pipes and no loop.
void launch_bare(std::string program) {
  const std::array<char*, 2> argv{program.data(), nullptr};
  Meter meter;
  for (int running = 0; meter.is_running() || running > 0; --running, meter.count()) {
    for (pid_t pid = 0; meter.is_running() && running < at_once; ++running)
      check(posix_spawn(&pid, argv[0], nullptr, nullptr, argv.data(), environ) == 0);
    int status = 0;
    check(wait(&status) > 0 && status == 0);
  }
  meter.print_rate();
}

int main(int argc, char** argv) {
  const std::vector<char> ballast(std::stoul(argv[1]) << 20, 1);
  asm volatile("" : : "r"(ballast.data()) : "memory");
  if (argc > 2) {
    launch_bare(argv[2]);
  } else {
    run([] { return print_rate_of(at_once, [] { return exec_file("/usr/bin/true"); }); });
  }
}
