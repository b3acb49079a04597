// wide CASE AMOUNT [ARGUMENT...]: the seconds that one feature takes, after a warm-up with a tenth of the amount.
// peers/wide.js does the same in Node.
#include <iostream>
#include <map>

#include "loads.hpp"

using namespace brood;

namespace {

using Arguments = std::vector<std::string>;
constinit Clock::time_point began;  // NOLINT(cert-err58-cpp)

Task<> echo(Channel& parent) {
  while (const auto message = co_await parent.receive()) parent.send(*message);
}

/// One round trip each millisecond, of which only the trips are timed.
Task<> trickle(std::size_t count, Arguments arguments) {
  const bool is_plain = arguments.at(0) == "socket";
  const auto child = is_plain ? spawn("/proc/self/exe", {"echo-on-socket"},
                                      {.stdio = {Stdio::ignore, Stdio::ignore, Stdio::inherit, Stdio::pipe}})
                              : fork("/proc/self/exe", {"echo"});
  Channel own = is_plain ? Channel(std::move(child.stdio(3))) : Channel();
  auto& channel = is_plain ? own : child.channel();
  Duration spent{};
  for (std::size_t trip = 0; trip <= count; ++trip) {
    co_await sleep(1ms);
    const auto sent = Clock::now();
    channel.send(trip);
    check((co_await channel.receive())->value == trip);
    if (trip > 0) spent += Clock::now() - sent;
  }
  began = Clock::now() - spent;
}

Task<> capture(std::size_t bytes, Arguments /*unused*/) {
  check((co_await exec_file("head", {"-c", std::to_string(bytes), "/dev/zero"}, {.max_buffer = bytes})).out.size() ==
        bytes);
}

Task<> lines(std::size_t count, Arguments /*unused*/) {
  const auto child = spawn("seq", {std::to_string(count)});
  Lines reader(child.out());
  while (co_await reader.next()) --count;
  check(count == 0);
}

Task<> timers(std::size_t count, Arguments /*unused*/) {
  std::vector<Timer> all;
  all.reserve(count);
  Condition fired;
  auto left = count;
  const auto tick = [&] {
    if (--left == 0) fired.notify_all();
  };
  for (std::size_t index = 0; index < count; ++index) all.push_back(set_timeout(tick, 1ms * (1 + index % 5)));
  co_await fired;
}

Task<> workers(std::size_t trips, Arguments /*unused*/) {
  const auto converse = [trips](int) -> Task<> {
    const Worker<std::size_t> worker([](Port<std::size_t> parent) -> Task<> {
      while (const auto number = co_await parent.receive()) parent.post(*number);
    });
    for (std::size_t trip = 0; trip < trips; ++trip) {
      worker.post(trip);
      check(co_await worker.receive() == trip);
    }
  };
  co_await each_limit(std::vector<int>(64), 64, converse);
}

Task<> measure(Arguments arguments) {
  if (arguments.at(0) == "echo") co_return co_await echo(parent_channel());
  if (arguments.at(0) == "echo-on-socket") {
    Channel parent{Stream(Fd(3))};
    co_return co_await echo(parent);
  }
  const std::map<std::string, Task<> (*)(std::size_t, Arguments)> cases{
      {"trickle", trickle}, {"capture", capture}, {"lines", lines}, {"timers", timers}, {"workers", workers}};
  const auto amount = std::stoul(arguments.at(1));
  for (const auto size : {amount / 10, amount}) {
    began = Clock::now();
    const auto running = cases.at(arguments.at(0))(size, Arguments(arguments.begin() + 2, arguments.end()));
    co_await running;
  }
  std::cout << std::chrono::duration<double>(Clock::now() - began).count() << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  run([&] { return measure(Arguments(argv + 1, argv + argc)); });
}
