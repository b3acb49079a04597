// echo WAY IN_FLIGHT FILE [SCRIPT [NODE]]: echoes/s of a JSON file's value. peers/echo.js is its twin.
// WAY is json or advanced, through a process; bytes, for the file's bytes through one; or thread, struct or script.
#include <brood/script/script_worker.hpp>

#include "../loads.hpp"
#include "../resize.hpp"

using namespace brood;

namespace {

template <class T>
Task<> echo_on_thread(Port<T> parent) {
  while (auto message = co_await parent.receive()) parent.post(std::move(*message));
}

template <class T>
Task<> through_worker(Worker<T> worker, int in_flight, T payload) {
  const auto send = [&] { worker.post(payload); };
  co_await print_echo_rate(worker, in_flight, send, [&](const T& echo) { return echo == payload; });
}

Task<> through_process(ChildProcess child, int in_flight, Value payload) {
  const auto send = [&] { child.send(payload); };
  co_await print_echo_rate(child, in_flight, send, [&](const Message& echo) { return echo.value == payload; });
}

Task<> echo_to_parent() {
  auto& parent = parent_channel();
  while (const auto message = co_await parent.receive()) parent.send(*message);
}

Task<> measure(std::vector<std::string> words) {
  if (words.empty()) return echo_to_parent();
  words.resize(5);
  const auto& way = words[0];
  const int in_flight = std::stoi(words[1]);
  const auto text = read_file_sync(words[2]);
  const auto payload = way == "bytes" ? Value(Buffer(text)) : from_json(text);
  if (way == "script") return through_worker(script_worker(words[3]), in_flight, payload);
  if (way == "thread") return through_worker(Worker<Value>(echo_on_thread<Value>), in_flight, payload);
  if (way == "struct") {
    const Resize resize;
    return through_worker(Worker<Resize>(echo_on_thread<Resize>), in_flight, resize);
  }
  const auto mode = way == "json" ? Serialization::json : Serialization::advanced;
  const auto program = words[3].empty() ? "/proc/self/exe" : words[3];
  return through_process(fork(program, {}, {.exec_path = words[4], .serialization = mode}), in_flight, payload);
}

}  // namespace

int main(int argc, char** argv) {
  run([&] { return measure({argv + 1, argv + argc}); });
}
