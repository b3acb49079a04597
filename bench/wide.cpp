// wide CASE AMOUNT [ARGUMENT...]: the seconds that one feature takes. peers/wide.js does the same in Node.
#include <iostream>
#include <map>

#include <brood/brood.hpp>

using namespace brood;

namespace {

using Arguments = std::vector<std::string>;
constinit Clock::time_point began;  // NOLINT(cert-err58-cpp)

void check(bool is_right) {
  if (!is_right) throw Error(std::errc::bad_message, "check", "the answer");
}

Task<> echo(Channel& parent) {
  while (const auto message = co_await parent.receive()) parent.send(*message);
}

Task<> messages(std::size_t count, Arguments arguments) {
  const auto payload = from_json(read_file_sync(arguments.at(1)));
  const auto mode = arguments.at(0) == "json" ? Serialization::json : Serialization::advanced;
  const auto child = fork("/proc/self/exe", {"echo"}, {.serialization = mode});
  child.send(1);
  co_await child.receive();
  began = Clock::now();
  std::size_t sent = 0;
  for (; sent < std::min<std::size_t>(count, 16); ++sent) child.send(payload);
  for (std::size_t received = 1; received <= count; ++received) {
    const auto reply = co_await child.receive();
    if (sent++ < count) child.send(payload);
    check(reply && (received < count || reply->value == payload));
  }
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

long stay_busy(long microseconds) {
  for (const auto end = Clock::now() + 1us * microseconds; Clock::now() < end;) {
  }
  return microseconds;
}

Task<> jobs(std::size_t count, Arguments arguments) {
  const Pool pool;
  const auto length = std::stol(arguments.at(0));
  const auto job = [&](int) -> Task<> { check(co_await pool.run(stay_busy, length) == length); };
  co_await each_limit(std::vector<int>(count), 256, job);
}

Task<> measure(Arguments arguments) {
  if (arguments.at(0) == "echo") co_return co_await echo(parent_channel());
  if (arguments.at(0) == "echo-on-socket") {
    Channel parent{Stream(Fd(3))};
    co_return co_await echo(parent);
  }
  const std::map<std::string, Task<> (*)(std::size_t, Arguments)> cases{
      {"messages", messages}, {"trickle", trickle}, {"capture", capture}, {"lines", lines},
      {"timers", timers},     {"workers", workers}, {"jobs", jobs}};
  began = Clock::now();
  const auto running =
      cases.at(arguments.at(0))(std::stoul(arguments.at(1)), Arguments(arguments.begin() + 2, arguments.end()));
  co_await running;
  std::cout << std::chrono::duration<double>(Clock::now() - began).count() << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  run([&] { return measure(Arguments(argv + 1, argv + argc)); });
}
