// CPU-bound work scales with the cores, while a 1 ms timer on the loop stays on time. pool [LIMIT]
#include <iostream>
#include <numeric>

#include <brood/brood.hpp>

using namespace brood;

struct Range {
  int first;
  int end;
};

int count_primes(Range range) {
  int count = 0;
  for (int number = std::max(range.first, 2); number < range.end; ++number) {
    int divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    count += divisor * divisor > number ? 1 : 0;
  }
  return count;
}

Task<> count_on(unsigned threads, int limit) {
  constexpr int step = 20'000;
  std::vector<Range> ranges;
  for (int first = 0; first < limit; first += step) ranges.push_back({first, std::min(first + step, limit)});

  int ticks = 0;
  const auto timer = set_interval([&] { ++ticks; }, 1ms);
  const auto start = Clock::now();
  const Pool pool({.size = threads});
  const auto counts = co_await pool.map(std::move(ranges), count_primes);
  std::cout << threads << " of the cores: " << std::reduce(counts.begin(), counts.end()) << " primes in "
            << (Clock::now() - start) / 1ms << " ms, and the timer ticked " << ticks << " times\n";
}

int main(int argc, char** argv) {
  const int limit = argc > 1 ? std::stoi(argv[1]) : 10'000'000;
  run([&]() -> Task<> {
    const int small = co_await offload(count_primes, Range{0, 100});
    std::cout << "with no set-up: " << small << " primes below 100\n";
    for (unsigned threads = 1; threads <= available_parallelism(); threads *= 2) co_await count_on(threads, limit);
  });
}
