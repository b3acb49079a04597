// Launches/s of `true` with its output captured, four at once. launch COUNT BALLAST_MIB [BARE_PROGRAM]
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

constexpr int at_once = 4;

/// The limit: no pipes and no loop.
void launch_bare(int count, std::string program) {
  const std::array<char*, 2> argv{program.data(), nullptr};
  for (int launched = 0; launched < count + at_once; ++launched) {
    int status = 0;
    if (launched >= at_once && (wait(&status) < 0 || status != 0)) throw last_error("wait");
    pid_t pid = 0;
    if (launched < count && posix_spawn(&pid, argv[0], nullptr, nullptr, argv.data(), environ) != 0)
      throw last_error("spawn");
  }
}

int main(int argc, char** argv) {
  const int count = std::stoi(argv[1]);
  const std::vector<char> ballast(std::stoul(argv[2]) << 20, 1);
  asm volatile("" : : "r"(ballast.data()) : "memory");
  const auto start = Clock::now();
  if (argc > 3) {
    launch_bare(count, argv[3]);
  } else {
    run([&] {
      return each_limit(std::vector<int>(static_cast<std::size_t>(count)), at_once,
                        [](int) { return exec_file("/usr/bin/true"); });
    });
  }
  std::cout << count / std::chrono::duration<double>(Clock::now() - start).count() << '\n';
}
