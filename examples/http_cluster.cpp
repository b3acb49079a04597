// Serves on $PORT from $WORKERS workers, by default one per core. A request with a body gets it back, and any
// other gets the worker's pid. The same binary runs under `brood cluster`, and under a Node primary.
#include <unistd.h>

#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

Task<> answer(http::Request& request, http::Response& response) {
  static const auto pid = std::to_string(getpid()) + "\n";
  if (request.has_body()) {
    response.end(co_await request.body());
  } else {
    response.end(pid);
  }
}

Task<> start() {
  const auto port = static_cast<std::uint16_t>(std::stoi(get_env("PORT").value_or("8000")));
  const auto workers = static_cast<unsigned>(std::stoi(get_env("WORKERS").value_or("0")));
  if (cluster::is_primary()) {
    cluster::events().listening.once([](const cluster::Worker&, const cluster::Listening& at) {
      std::cout << "listening on http://localhost:" << at.address.port << '\n' << std::flush;
    });
    co_await cluster::supervise({.workers = workers});
  } else {
    co_await http::serve({.port = port}, answer);
  }
}

int main() {
  try {
    run(start);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
