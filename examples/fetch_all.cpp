// fetch_all URL...: fetches eight at a time, and prints each one's status and size, in order.
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

Task<std::string> describe(const Semaphore& gate, std::string url) {
  const auto permit = co_await gate.acquire();
  const auto response = co_await fetch(url);
  std::size_t size = 0;
  while (const auto piece = co_await response.read()) size += piece->size();
  co_return std::to_string(response.status()) + ' ' + std::to_string(size) + ' ' + url;
}

int main(int argc, char** argv) {
  return run([&]() -> Task<int> {
    const Semaphore gate(8);
    std::vector<SharedTask<std::string>> lines;
    for (const char* url : std::span(argv + 1, argv + argc)) lines.emplace_back(describe(gate, url));
    int exit_code = 0;
    for (const auto& line : lines) {
      try {
        std::cout << co_await line << '\n';
      } catch (const Error& error) {
        std::cerr << error.what() << '\n';
        exit_code = 1;
      }
    }
    co_return exit_code;
  });
}
