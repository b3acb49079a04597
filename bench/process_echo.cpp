// Echoes/s of a 90-byte object through a child. process_echo COUNT IN_FLIGHT SERIALIZATION CHILD [NODE]
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

Task<double> measure(int count, int in_flight, Serialization mode, std::string child_path, std::string node) {
  const auto child = fork(child_path, {}, {.exec_path = node, .serialization = mode});
  Value message =
      from_json(R"({"id":0,"type":"resize","name":"holiday-photo.jpg","size":[1920,1080],"keep":true,"q":0.85})");
  child.send(message);
  co_await child.receive();

  const auto start = Clock::now();
  int sent = 0;
  while (sent < in_flight) child.send(message.set("id", sent++));
  for (int received = 0; received < count; ++received) {
    const auto echo = co_await child.receive();
    if (!echo || echo->value["id"].get<double>() != received) throw Error(std::errc::bad_message, "check", "an echo");
    if (sent < count) child.send(message.set("id", sent++));
  }
  co_return count / std::chrono::duration<double>(Clock::now() - start).count();
}

int main(int argc, char** argv) {
  const auto mode = std::string_view(argv[3]) == "json" ? Serialization::json : Serialization::advanced;
  std::cout << run([&] {
    return measure(std::stoi(argv[1]), std::stoi(argv[2]), mode, argv[4], argc > 5 ? argv[5] : "");
  }) << '\n';
}
