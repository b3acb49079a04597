// Workers share no memory, so a message for all of them goes through the primary.
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

constexpr int worker_count = 2;

Task<> primary() {
  cluster::events().message.on([](const cluster::Worker&, const Message& message) {
    for (const auto& worker : cluster::workers()) worker.send(message.value);
  });
  for (int count = 0; count < worker_count; ++count) cluster::fork();
  co_await after(worker_count, cluster::events().exit);
  std::cout << "all have left\n";
}

Task<> worker() {
  const auto self = cluster::worker();
  self.send(Object{{"from", self.id()}});
  for (int count = 0; count < worker_count; ++count) {
    const auto message = co_await self.channel().receive();
    const int sender = message->value["from"].as<int>();
    if (sender != self.id())
      std::cout << "worker " + std::to_string(self.id()) + " heard from " + std::to_string(sender) + "\n";
  }
  self.disconnect();
}

int main() { run(cluster::is_primary() ? primary : worker); }
