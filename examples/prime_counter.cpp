// Slow work that a Node program hands to C++, with no addon. examples/prime_counter.js is the parent.
#include <brood/brood.hpp>

using namespace brood;

struct Question {
  std::uint32_t below;
  BROOD_FIELDS(below)
};

int count_primes(std::uint32_t below) {
  std::vector<bool> composite(below);
  int count = 0;
  for (std::uint64_t number = 2; number < below; ++number) {
    if (composite[number]) continue;
    ++count;
    for (auto multiple = number * number; multiple < below; multiple += number) composite[multiple] = true;
  }
  return count;
}

int main() {
  run([]() -> Task<> {
    auto& parent = parent_channel();
    while (const auto message = co_await parent.receive()) {
      parent.send(Object{{"primes", count_primes(message->value.as<Question>().below)}});
    }
  });
}
