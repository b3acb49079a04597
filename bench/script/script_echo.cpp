// script_echo COUNT PAYLOAD SCRIPT: the seconds that a JavaScript worker takes to echo a JSON file's value so often.
#include <iostream>

#include <brood/brood.hpp>
#include <brood/script/script_worker.hpp>

using namespace brood;

Task<double> measure(int count, Value payload, std::string script) {
  const auto worker = script_worker(script);
  worker.post(1);
  co_await worker.receive();
  const auto began = Clock::now();
  int sent = 0;
  for (; sent < std::min(count, 16); ++sent) worker.post(payload);
  for (int received = 1; received <= count; ++received) {
    const auto reply = co_await worker.receive();
    if (sent++ < count) worker.post(payload);
    if (received == count && reply != payload) throw Error(std::errc::bad_message, "check", "an echo");
  }
  co_return std::chrono::duration<double>(Clock::now() - began).count();
}

int main(int /*argc*/, char** argv) {
  std::cout << run([&] { return measure(std::stoi(argv[1]), from_json(read_file_sync(argv[2])), argv[3]); }) << '\n';
}
