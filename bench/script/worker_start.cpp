// worker_start [SCRIPT]: the median milliseconds from making a worker to its first reply.
#include <algorithm>
#include <iostream>

#include <brood/script/script_worker.hpp>

#include "../loads.hpp"

using namespace brood;

Task<> echo(Port<Value> parent) {
  while (auto message = co_await parent.receive()) parent.post(std::move(*message));
}

Task<double> measure(std::string script) {
  std::vector<double> times;
  for (Meter meter; meter.is_running(); meter.count()) {
    const auto start = Clock::now();
    const auto worker = script.empty() ? Worker<Value>(echo) : script_worker(script);
    worker.post(1);
    const auto reply = co_await worker.receive();
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    check(reply == Value(1));
    co_await worker.terminate();
  }
  std::ranges::sort(times);
  co_return times[times.size() / 2];
}

int main(int argc, char** argv) {
  std::cout << run([&] { return measure(argc > 1 ? argv[1] : ""); }) << '\n';
}
