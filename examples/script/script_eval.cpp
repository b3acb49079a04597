// A JavaScript worker from a string, with worker data, that writes to the environment it shares with this thread.
#include <iostream>

#include <brood/brood.hpp>
#include <brood/script/script_worker.hpp>

using namespace brood;

constexpr auto source = R"(
  const { workerData } = require('worker_threads');
  console.log(workerData);
  process.env.PAINTED = workerData.colour;
)";

int main() {
  run([]() -> Task<> {
    const auto worker = script_worker(source, Object{{"colour", "teal"}}, {.eval = true, .share_env = true});
    const int code = co_await worker.wait();
    std::cout << "exit code " << code << ", PAINTED=" << get_env("PAINTED").value_or("") << '\n';
  });
}
