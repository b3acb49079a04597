// Forks itself, with the child's output captured, and exchanges messages with it.
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

Task<> child() {
  std::cout << "the child is working\n";
  const auto request = co_await parent_channel().receive();
  parent_channel().send(request->value.as<int>() * 2);
}

Task<> parent() {
  const auto doubler = fork("/proc/self/exe", {}, {.silent = true});
  doubler.send(21);
  const auto reply = co_await doubler.receive();
  std::cout << "reply: " << reply->value.as<int>() << '\n';

  const auto [printed, status] = co_await all(doubler.out().read_all(), doubler.wait());
  std::cout << "stdout: " << printed << "the child " << status.to_string() << '\n';
}

int main() { run(has_parent_channel() ? child : parent); }
