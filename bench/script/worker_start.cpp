// The median milliseconds from making a worker to its first reply. worker_start COUNT [SCRIPT]
#include <algorithm>
#include <iostream>

#include <brood/brood.hpp>
#include <brood/script/script_worker.hpp>

using namespace brood;

Task<> echo(Port<Value> parent) {
  while (auto message = co_await parent.receive()) parent.post(std::move(*message));
}

Task<double> measure(std::size_t count, std::string script) {
  std::vector<double> times;
  while (times.size() < count) {
    const auto start = Clock::now();
    const auto worker = script.empty() ? Worker<Value>(echo) : script_worker(script);
    worker.post(1);
    const auto reply = co_await worker.receive();
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    if (reply != Value(1)) throw Error(std::errc::bad_message, "check", "a reply");
    co_await worker.terminate();
  }
  std::ranges::sort(times);
  co_return times[count / 2];
}

int main(int argc, char** argv) {
  std::cout << run([&] { return measure(std::stoul(argv[1]), argc > 2 ? argv[2] : ""); }) << '\n';
}
