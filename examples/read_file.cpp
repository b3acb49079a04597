// Reads a file twice: blocking, and on the thread pool while the loop goes on. read_file FILE
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

int main(int argc, char** argv) {
  const std::string path = argc > 1 ? argv[1] : "/etc/os-release";
  std::cout << "blocking: " << read_file_sync(path).size() << " bytes\n";

  run([&]() -> Task<> {
    const auto reading = read_file(path);
    std::cout << "the loop is free meanwhile\n";
    const auto contents = co_await reading;
    std::cout << "on the pool: " << contents.size() << " bytes\n";
  });
}
