// A thread with its own loop: worker data, messages both ways, and its events.
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

Task<> greeter(Port<std::string> parent, std::string greeting) {
  while (const auto name = co_await parent.receive()) {
    if (name->empty()) throw std::invalid_argument("nobody to greet");
    parent.post(greeting + ", " + *name);
  }
}

int main() {
  run([]() -> Task<> {
    const Worker<std::string> worker(greeter, std::string("Good morning"));
    worker.events().online.on([] { std::cout << "online\n"; });
    worker.events().message.on([](const std::string& text) { std::cout << text << '\n'; });
    worker.events().exit.on([](int code) { std::cout << "exit code " << code << '\n'; });

    worker.post("world");
    worker.post("");
    try {
      co_await worker.wait();
    } catch (const std::invalid_argument& error) {
      std::cout << "it threw: " << error.what() << '\n';
    }
  });
}
