// stopwatch COMMAND...: runs it, and writes its seconds, CPU seconds and peak kilobytes to descriptor 3. Timing it
// from Node would add the milliseconds that Node takes to fork.
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

int main(int /*argc*/, char** argv) {
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  const auto began = std::chrono::steady_clock::now();
  pid_t pid = 0;
  int status = 0;
  rusage use{};
  if (posix_spawnp(&pid, argv[1], nullptr, nullptr, argv + 1, environ) != 0 || wait4(pid, &status, 0, &use) < 0)
    return 127;
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - began;
  dprintf(3, "%f %f %ld", wall.count(), seconds(use.ru_utime) + seconds(use.ru_stime), use.ru_maxrss);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
