// Runs commands and captures what they print: through a shell, through another interpreter, and directly.
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

int main() {
  run([]() -> Task<> {
    const auto listing = co_await exec("ls -a | head -n 2", {.cwd = "/", .timeout = 5s});
    std::cout << listing.out;

    // Any program that takes -c can be the shell, python3 for one.
    const auto greeting = co_await exec("echo \"hello from $0\"", {.shell = "bash"});
    std::cout << greeting.out;

    const auto version = co_await exec_file("node", {"--version"});
    std::cout << "Node " << version.out;

    try {
      co_await exec("echo 'no such table' >&2; exit 3");
    } catch (const ExecError& error) {
      std::cout << "it " << error.output().status.to_string() << ": " << error.output().err;
    }
  });
}
