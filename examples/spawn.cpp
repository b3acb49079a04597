// Streams a pipeline's output as it comes: printf | sort.
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

int main() {
  run([]() -> Task<> {
    const auto fruit = spawn("printf", {R"(pear\napple\nfig\n)"});
    const auto sorted = spawn("sort", {}, {.stdio = {fruit.out(), Stdio::pipe, Stdio::inherit}});

    Lines lines(sorted.out());
    while (const auto line = co_await lines.next()) std::cout << "line: " << *line << '\n';

    const auto status = co_await sorted.wait();
    std::cout << "sort " << status.to_string() << '\n';
  });
}
