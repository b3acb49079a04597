// Risky work in processes: a crash fails only its own job.
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

std::size_t decode(const std::string& image) {
  if (image == "corrupt") (void)std::raise(SIGKILL);
  return image.size();
}
BROOD_JOB(decode);

int main() {
  if (is_pool_worker()) return serve_pool();

  run([]() -> Task<> {
    const auto pool = Pool::of_processes({.size = 1});
    for (const char* image : {"cat", "corrupt", "giraffe"}) {
      try {
        const auto size = co_await pool.run({.timeout = 60s}, decode, image);
        std::cout << image << ": " << size << '\n';
      } catch (const Error& error) {
        std::cout << image << ": " << error.what() << '\n';
      }
    }
  });
}
