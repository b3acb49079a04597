// tbb pool WORKERS MICROSECONDS IN_FLIGHT, or tbb echo IN_FLIGHT: the twins of pool_jobs and `echo struct`, with
// oneTBB.
#include <tbb/concurrent_queue.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <cstdlib>
#include <optional>
#include <string>
#include <thread>

#include "../../meter.hpp"
#include "../../pool_job.hpp"
#include "../../resize.hpp"

namespace {

/// Keeps so many calls of `send` unanswered, where `receive` waits for an answer and says whether it is right.
template <class Send, class Receive>
void print_rate_with(int in_flight, const Send& send, const Receive& receive) {
  Meter meter;
  for (int count = 0; count < in_flight; ++count) send();
  while (in_flight > 0) {
    if (!receive()) std::abort();
    meter.count();
    meter.is_running() ? send() : void(--in_flight);
  }
  meter.print_rate();
}

[[noreturn]] void run_jobs(int workers, long length, int in_flight) {
  // It counts the submitting thread as one, though here that runs no job.
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism,
                                    static_cast<std::size_t>(workers) + 1);
  tbb::task_arena arena(workers, 0);
  tbb::concurrent_bounded_queue<long> results;
  const auto send = [&] { arena.enqueue([&] { results.push(stay_busy(length)); }); };
  print_rate_with(in_flight, send, [&] {
    long result = 0;
    results.pop(result);
    return result == length;
  });
  std::quick_exit(0);  // A worker may still be inside `push`.
}

void echo_structs(int in_flight) {
  tbb::concurrent_bounded_queue<std::optional<Resize>> there;
  tbb::concurrent_bounded_queue<std::optional<Resize>> back;
  const std::jthread worker([&] {
    std::optional<Resize> message;
    for (there.pop(message); message; there.pop(message)) back.push(std::move(message));
  });
  const Resize resize;
  const auto send = [&] { there.push(resize); };
  print_rate_with(in_flight, send, [&] {
    std::optional<Resize> echo;
    back.pop(echo);
    return echo && echo->keep;
  });
  there.push(std::nullopt);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  if (std::string(argv[1]) == "pool") run_jobs(std::stoi(argv[2]), std::stol(argv[3]), std::stoi(argv[4]));
  echo_structs(std::stoi(argv[2]));
}
