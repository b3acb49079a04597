// One thread, two jobs: each does its own work while the other waits.
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

Task<> bake_bread(Event<std::string>& delivery) {
  std::cout << "bread: waiting for yeast\n";
  const auto ingredient = co_await delivery.next();
  std::cout << "bread: baked with " << ingredient << '\n';
}

Task<> make_soup() {
  std::cout << "soup: simmering\n";
  co_await immediate();
  std::cout << "soup: done\n";
}

int main() {
  run([]() -> Task<> {
    Event<std::string> delivery;
    const auto bread = bake_bread(delivery);
    co_await make_soup();
    const auto courier = set_timeout([&] { delivery.emit("yeast"); }, 10ms);
    co_await bread;
  });
}
