// store get|set IN_FLIGHT KEYS [COUNT], or store queue IN_FLIGHT: calls/s from a cluster worker. Keys are chosen at
// random, and have 100-byte values. With a COUNT it makes that many calls, however long they take.
#include <iostream>
#include <random>
#include <ranges>

#include "loads.hpp"
#include "pool_job.hpp"

using namespace brood;

BROOD_JOB(stay_busy);

namespace {

std::string key_of(std::uint64_t number) { return "key:" + std::to_string(1'000'000'000'000 + number).substr(1); }

Task<> use_keys(bool reads, int in_flight, unsigned keys, int count) {
  const Store store;
  const Value value = std::string(100, 'x');
  co_await each_limit(std::views::iota(0U, keys), 4096, [&](unsigned key) { return store.set(key_of(key), value); });

  std::minstd_rand chance;  // NOLINT(cert-*)
  const auto call = [&](int = 0) -> Task<> {
    const auto key = key_of(chance() % keys);
    if (!reads) co_return co_await store.set(key, value);
    check(co_await store.get(key) == value);
  };
  if (count == 0) co_return co_await print_rate_of(in_flight, call);
  const auto began = Clock::now();
  co_await each_limit(std::views::iota(0, count), static_cast<std::size_t>(in_flight), call);
  std::cout << count / std::chrono::duration<double>(Clock::now() - began).count() << '\n';
}

Task<> use_queue(int in_flight) {
  const Queue queue("bench");
  const Pool pool;
  const auto consuming = queue.consume(pool, {.concurrency = static_cast<unsigned>(in_flight)});
  const auto job = [&]() -> Task<> {
    const long result = co_await queue.run(stay_busy, 1L);
    check(result == 1);
  };
  co_await print_rate_of(in_flight, job);
}

Task<> measure(std::vector<std::string> words) {
  if (words[0] == "queue") return use_queue(std::stoi(words[1]));
  words.resize(4, "0");
  return use_keys(words[0] == "get", std::stoi(words[1]), static_cast<unsigned>(std::stoi(words[2])),
                  std::stoi(words[3]));
}

Task<> host_worker() {
  const auto worker = cluster::fork();
  const auto status = co_await worker.process().wait();
  check(status.ok());
}

}  // namespace

int main(int argc, char** argv) {
  run([&] { return cluster::is_worker() ? measure({argv + 1, argv + argc}) : host_worker(); });
}
