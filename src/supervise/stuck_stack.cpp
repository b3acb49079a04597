#include "supervise/stuck_stack.hpp"

#include <fmt/core.h>

#include <brood/core/join.hpp>
#include <brood/value/json.hpp>

// On SIGUSR1 Node starts a thread for its inspector, which interrupts a running script to answer. So this costs a
// healthy worker nothing. Only one who has read the secret path from the worker's stderr can connect.

namespace brood::detail {
namespace {

// What is evaluated runs on top of the interrupted frames.
constexpr std::string_view stack_request =
    R"({"id":1,"method":"Runtime.evaluate","params":{"expression":"Error.stackTraceLimit=40,Error().stack"}})";
static_assert(stack_request.size() < 126, "its length must fit the first bytes of a WebSocket frame");

/// Without the error's name and the expression's own frame. Node may also be in the middle of announcing its inspector.
std::string_view interrupted_frames(std::string_view stack) {
  const auto after_line = [](std::string_view text) {
    return text.substr(std::min(text.find('\n'), text.size() - 1) + 1);
  };
  stack = after_line(after_line(stack));
  for (auto rest = stack; !rest.empty(); rest = after_line(rest)) {
    const auto frame = rest.substr(0, rest.find('\n'));
    if (frame.find("node:") == std::string_view::npos && frame.find("/preload-") == std::string_view::npos) break;
    if (frame.starts_with("    at process.emit ")) return after_line(rest);
  }
  return stack;
}

Task<std::string> ask_inspector(StderrTail& errors) {
  const auto address = co_await errors.next_inspector();
  auto stream = co_await brood::connect({.host = "127.0.0.1", .port = address.port});
  stream.write(
      fmt::format("GET /{} HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                  "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n",
                  address.path));
  co_await stream.read();
  // One text frame, under a mask of zeros.
  stream.write(std::string{'\x81', static_cast<char>(0x80 | stack_request.size()), 0, 0, 0, 0}.append(stack_request));
  std::string received;
  while (const auto more = co_await stream.read()) {
    received += *more;
    const auto start = received.find(R"({"id":1,)");
    if (start == std::string::npos || !received.ends_with("}}}")) continue;
    const auto stack =
        from_json(std::string_view(received).substr(start))["result"]["result"]["value"].as<std::string>();
    co_return std::string(interrupted_frames(stack).substr(0, std::size_t{4} << 10));
  }
  co_return "";
}

}  // namespace

Task<std::string> stack_of_stuck(std::shared_ptr<WorkerLink> worker) {
  worker->stderr_tail->keep_private();
  auto asking = ask_inspector(*worker->stderr_tail);
  try {
    worker->process.kill(SIGUSR1);
    co_return (co_await within(std::move(asking), std::chrono::seconds(2))).value_or("");
  } catch (const Error&) {
    co_return "";
  }
}

}  // namespace brood::detail
