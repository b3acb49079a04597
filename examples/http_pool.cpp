// Hands slow work to a pool, so that the loop goes on answering: /fibonacci?n=40
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

long fibonacci(int index) { return index < 2 ? index : fibonacci(index - 1) + fibonacci(index - 2); }

Task<> answer(http::Request& request, http::Response& response) {
  const auto digits = request.query("n").value_or("");
  const bool is_number =
      !digits.empty() && digits.size() <= 2 && digits.find_first_not_of("0123456789") == std::string::npos;
  if (request.path() != "/fibonacci" || !is_number || std::stoi(digits) > 45) {
    response.status(404).end("try /fibonacci?n=40, up to 45\n");
    co_return;
  }
  const long result = co_await offload(fibonacci, std::stoi(digits));
  response.end(std::to_string(result) + "\n");
}

int main() {
  run([]() -> Task<> {
    const auto port = static_cast<std::uint16_t>(std::stoi(get_env("PORT").value_or("8000")));
    const auto server = co_await http::listen({.port = port}, answer);
    std::cout << "listening on http://localhost:" << server.address().port << '\n' << std::flush;
    co_await server.closed();
  });
}
