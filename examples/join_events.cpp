// Renders a page once its three parts have arrived, in whatever order, with one path for any failure.
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

int main() {
  run([]() -> Task<> {
    Event<std::string> layout;
    Event<int> visitors;
    Event<std::string> greeting;
    Event<Error> failure;
    const auto parts = or_fail(when_all(layout, visitors, greeting), failure);

    set_timeout([&] { layout.emit("h1"); }, 30ms).detach();
    set_timeout([&] { visitors.emit(3); }, 10ms).detach();
    set_timeout([&] { greeting.emit("Willkommen"); }, 20ms).detach();

    const auto [tag, count, word] = co_await parts;
    std::cout << '<' << tag << '>' << word << ", visitor " << count << "</" << tag << ">\n";
  });
}
