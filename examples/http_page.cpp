// Builds a page from three results that are fetched at once: a file, a command and a job.
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

Task<> answer(http::Request& /*request*/, http::Response& response) {
  const auto [system, kernel, cores] =
      co_await all(read_file("/proc/sys/kernel/ostype"), exec_file("uname", {"-r"}), offload(available_parallelism));
  response.set_header("Content-Type", "text/plain");
  response.end("system: " + system + "kernel: " + kernel.out + "cores: " + std::to_string(cores) + "\n");
}

int main() {
  run([]() -> Task<> {
    const auto port = static_cast<std::uint16_t>(std::stoi(get_env("PORT").value_or("8000")));
    const auto server = co_await http::listen({.port = port}, answer);
    std::cout << "listening on http://localhost:" << server.address().port << '\n' << std::flush;
    co_await server.closed();
  });
}
