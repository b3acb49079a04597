// A child for Node's `child_process`, or for Brood's `fork`, that sends back each message, and any socket with it.
//
//   const child = spawn('./ipc_echo', { stdio: ['ignore', 'inherit', 'inherit', 'ipc'], serialization: 'advanced' });
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

Task<> echo() {
  auto& parent = parent_channel();
  while (const auto message = co_await parent.receive()) {
    if (!parent.send(*message)) co_await parent.drained();
  }
}

int main() {
  try {
    run(echo);
  } catch (const Error& error) {
    if (error.code() == std::errc::broken_pipe) return 0;  // The parent left without waiting for its echoes.
    std::cerr << error.what() << '\n';
    return 1;
  }
}
