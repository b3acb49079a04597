// The twin of peers/app.js, on $PORT: by itself, or on $WORKERS workers.
#include <unistd.h>

#include <brood/brood.hpp>

using namespace brood;

Task<> count_upload(http::Request& request, http::Response& response) {
  std::size_t size = 0;
  while (const auto piece = co_await request.read()) size += piece->size();
  response.end(std::to_string(size));
}

Task<> answer(http::Request& request, http::Response& response) {
  if (request.has_body()) return count_upload(request, response);
  if (request.path() == "/large") {
    static const std::string megabyte(1'000'000, 'x');
    response.end(megabyte);
  } else if (request.path() == "/pid") {
    response.end(std::to_string(getpid()));
  } else if (request.path() == "/sum") {
    static const volatile double step = 2.0 / 3;  // Or the compiler would do the sum.
    const double addend = step;
    double sum = 0;
    for (int count = 0; count < 100'000; ++count) sum += addend;
    response.end(to_json(sum));
  } else {
    response.end("hello\n");
  }
  return {};
}

int main() {
  const auto port = static_cast<std::uint16_t>(std::stoi(get_env("PORT").value()));
  const auto workers = static_cast<unsigned>(std::stoi(get_env("WORKERS").value()));
  run([&]() -> Task<> {
    if (workers > 1 && cluster::is_primary()) {
      co_await cluster::supervise({.workers = workers});
    } else {
      co_await http::serve({.port = port}, answer);
    }
  });
}
