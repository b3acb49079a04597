// Starts a program that carries on after this one has ended: spawn_detached FILE
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

int main(int argc, char** argv) {
  const std::string file = argc > 1 ? argv[1] : "/dev/null";
  run([&] {
    const auto child =
        spawn("sh", {"-c", R"(sleep 1; echo finished > "$0")", file}, {.detached = true, .stdio = Stdio::ignore});
    child.unref();
    std::cout << "left process " << child.pid() << " running\n";
  });
}
