// Echoes/s of an object through a worker. thread_echo COUNT IN_FLIGHT
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

/// The fields of the object that the peers send.
struct Resize {
  int id;
  std::string type;
  std::string name;
  std::array<int, 2> size;
  bool keep;
  double q;
};

Task<double> measure(int count, int in_flight) {
  const Worker<Resize> worker([](Port<Resize> parent) -> Task<> {
    while (auto message = co_await parent.receive()) parent.post(std::move(*message));
  });
  int sent = 0;
  const auto send = [&] { worker.post({sent++, "resize", "holiday-photo.jpg", {1920, 1080}, true, 0.85}); };
  send();
  co_await worker.receive();

  const auto start = Clock::now();
  sent = 0;
  for (int first = 0; first < in_flight; ++first) send();
  for (int received = 0; received < count; ++received) {
    const auto echo = co_await worker.receive();
    if (!echo || echo->id != received) throw Error(std::errc::bad_message, "check", "an echo");
    if (sent < count) send();
  }
  co_return count / std::chrono::duration<double>(Clock::now() - start).count();
}

int main(int /*argc*/, char** argv) {
  std::cout << run([&] { return measure(std::stoi(argv[1]), std::stoi(argv[2])); }) << '\n';
}
