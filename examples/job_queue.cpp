// Run `job_queue consume`, and then `job_queue`. With BROOD_STORE=redis://HOST, each can be on any machine.
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

std::size_t measure(const std::string& word) { return word.size(); }
BROOD_JOB(measure);

int main(int argc, char** /*argv*/) {
  run([&]() -> Task<> {
    const Queue queue("words");
    if (argc > 1) {
      const Pool pool;
      co_return co_await queue.consume(pool);
    }
    const auto [cat, giraffe] = co_await all(queue.run(measure, "cat"), queue.run(measure, "giraffe"));
    std::cout << cat << ' ' << giraffe << '\n';
  });
}
