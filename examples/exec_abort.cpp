// Ends a command early, as Node's AbortController does.
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

int main() {
  run([]() -> Task<> {
    std::stop_source controller;
    const auto command = exec("sleep 60", {.signal = controller.get_token()});
    controller.request_stop();  // Any thread may do this.
    try {
      co_await command;
    } catch (const ExecError& error) {
      std::cout << error.what() << '\n';
    }
  });
}
