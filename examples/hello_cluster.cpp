// Node's classic cluster program: a worker for each core, all on one port.
#include <brood/brood.hpp>

using namespace brood;

int main() {
  run([]() -> Task<> {
    const auto port = static_cast<std::uint16_t>(std::stoi(get_env("PORT").value_or("8000")));
    if (cluster::is_primary()) {
      co_await cluster::supervise();  // One worker per core.
    } else {
      co_await http::serve({.port = port}, [](auto&, auto& response) { response.end("hello\n"); });
    }
  });
}
