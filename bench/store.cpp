// store get|set COUNT IN_FLIGHT KEYS: calls/s from a cluster worker, on random keys with 100-byte values.
#include <iostream>
#include <random>
#include <ranges>

#include <brood/brood.hpp>

using namespace brood;

namespace {

std::string key_of(std::uint64_t number) { return "key:" + std::to_string(1'000'000'000'000 + number).substr(1); }

Task<> measure(bool reads, int count, std::size_t in_flight, unsigned keys) {
  const Store store;
  const Value value = std::string(100, 'x');
  co_await each_limit(std::views::iota(0U, keys), 4096, [&](unsigned key) { return store.set(key_of(key), value); });

  std::minstd_rand chance;  // NOLINT(cert-*)
  const auto call = [&](int) -> Task<> {
    const auto key = key_of(chance() % keys);
    if (!reads) co_return co_await store.set(key, value);
    if (co_await store.get(key) != value) throw Error(std::errc::bad_message, "check", key);
  };
  const auto began = Clock::now();
  co_await each_limit(std::views::iota(0, count), in_flight, call);
  std::cout << count / std::chrono::duration<double>(Clock::now() - began).count() << '\n';
}

}  // namespace

int main(int /*argc*/, char** argv) {
  run([&]() -> Task<> {
    if (cluster::is_worker())
      co_return co_await measure(std::string_view(argv[1]) == "get", std::stoi(argv[2]), std::stoul(argv[3]),
                                 static_cast<unsigned>(std::stoi(argv[4])));
    const auto worker = cluster::fork();
    if (!(co_await worker.process().wait()).ok()) throw Error(std::errc::io_error, "measure", "the store");
  });
}
