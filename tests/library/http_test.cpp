#include <sys/socket.h>

#include "support.hpp"

namespace brood::test {
namespace {

using testing::EndsWith;
using testing::Not;
using testing::StartsWith;

constexpr http::ServerOptions on_loopback{.host = "127.0.0.1"};
const std::string large(std::size_t{16} << 20, 'x');  // NOLINT(cert-err58-cpp)

Task<> routes(http::Request& request, http::Response& response) {
  const auto path = request.path();
  if (path == "/echo") {
    while (const auto piece = co_await request.read()) {
      if (!response.write(*piece)) co_await response.drained();
    }
  } else if (path == "/slow") {
    co_await sleep(2ms);
    response.end("slow");
  } else if (path == "/stream") {
    response.write("one");
    response.write("");
    response.end("two");
  } else if (path == "/throw") {
    response.set_header("Secret", "not for the client");
    if (request.query("late")) response.write("partial");
    EXPECT_EQ(response.headers_sent(), request.query("late").has_value());
    throw std::runtime_error("broken handler");
  } else if (path == "/empty") {
    response.status(204).end("dropped");
  } else if (path == "/large") {
    response.end(large);
  } else {
    response.set_header("Kind", "first")
        .set_header("kind", "second")
        .add_header("Set-Cookie", "a")
        .add_header("Set-Cookie", "b");
    response.end(std::string(path) + request.query("q").value_or("") +
                 std::string(request.header("x-name").value_or("")));
  }
}

std::string get_request(std::string_view target, std::string_view more = "") {
  return "GET " + std::string(target) + " HTTP/1.1\r\nHost: h\r\n" + std::string(more) + "\r\n";
}

Task<Stream> send_to(const http::Server& server, std::string bytes) {
  auto client = co_await connect({.host = "127.0.0.1", .port = server.address().port});
  client.write(bytes);
  co_return client;
}

Task<std::string> read_until(Stream& stream, std::string ending) {
  std::string text;
  while (!text.ends_with(ending)) text += (co_await stream.read()).value();
  co_return text;
}

/// All that the server sends until it closes, without the Date lines.
Task<std::string> transcript(const http::Server& server, std::string bytes, bool then_end = true) {
  auto client = co_await send_to(server, std::move(bytes));
  if (then_end) client.end();
  auto text = co_await client.read_all();
  for (auto date = text.find("Date: "); date != std::string::npos; date = text.find("Date: "))
    text.erase(date, text.find('\n', date) + 1 - date);
  co_return text;
}

ASYNC_TEST(Http, FramesEachKindOfResponse) {
  const auto server = co_await http::listen(on_loopback, routes);
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  const std::string headers = ok + "kind: second\r\nSet-Cookie: a\r\nSet-Cookie: b\r\n";
  const std::map<std::string, std::string> answers{
      {get_request("/a%20b?q=%2B+", "X-NAME:  n \r\n"), headers + "Content-Length: 7\r\n\r\n/a b+ n"},
      {get_request("/stream"), ok + "Transfer-Encoding: chunked\r\n\r\n3\r\none\r\n3\r\ntwo\r\n0\r\n\r\n"},
      {get_request("/empty"), "HTTP/1.1 204 No Content\r\n\r\n"},
      {"HEAD /ab HTTP/1.1\r\nHost: h\r\n\r\n", headers + "Content-Length: 3\r\n\r\n"},
      {"HEAD /stream HTTP/1.1\r\nHost: h\r\n\r\n", ok + "\r\n"},
      {"GET /slow HTTP/1.0\r\n\r\n" + get_request("/ignored"),
       ok + "Content-Length: 4\r\nConnection: close\r\n\r\nslow"},
      {"GET /slow HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
       ok + "Content-Length: 4\r\nConnection: keep-alive\r\n\r\nslow"},
      {"GET /stream HTTP/1.0\r\nConnection: keep-alive\r\n\r\n", ok + "Connection: close\r\n\r\nonetwo"}};
  for (const auto& [request, answer] : answers) EXPECT_EQ(co_await transcript(server, request), answer);
}

ASYNC_TEST(Http, AnswersPipelinedRequestsInOrderAndSkipsUnreadBodies) {
  const auto server = co_await http::listen(on_loopback, routes);
  const auto unread = "POST /2 HTTP/1.1\r\nHost: h\r\nContent-Length: 300000\r\n\r\n" + std::string(300'000, 'x');
  const auto text = co_await transcript(
      server, get_request("/1") + get_request("/slow") + unread + get_request("/3", "Connection: close\r\n"), false);
  EXPECT_THAT(text, testing::ContainsRegex("\r\n/1HTTP.*\r\nslowHTTP.*\r\n/2HTTP.*Connection: close\r\n\r\n/3$"));
}

ASYNC_TEST(Http, StreamsALargeBodyBothWaysAtTheSlowerPace) {
  const auto server = co_await http::listen(on_loopback, routes);
  auto client = co_await send_to(
      server, "PUT /echo HTTP/1.0\r\nContent-Length: " + std::to_string(4 * large.size()) + "\r\n\r\n");
  for (int count = 0; count < 4; ++count) client.write(large);
  EXPECT_FALSE(co_await within(client.drained(), 100ms));
  const auto echo = co_await client.read_all();
  EXPECT_EQ(echo.size() - echo.find("\r\n\r\n") - 4, 4 * large.size());
}

ASYNC_TEST(Http, InvitesABodyOnlyIfTheHandlerReadsIt) {
  const auto server = co_await http::listen(on_loopback, routes);
  const std::string rest = " HTTP/1.1\r\nHost: h\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n";
  auto client = co_await send_to(server, "PUT /echo" + rest);
  EXPECT_EQ(co_await read_until(client, "\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  client.write("hi");
  EXPECT_THAT(co_await read_until(client, "0\r\n\r\n"), HasSubstr("2\r\nhi\r\n"));
  const auto refused = co_await transcript(server, "PUT /other" + rest, false);
  EXPECT_THAT(refused, testing::AllOf(StartsWith("HTTP/1.1 200"), HasSubstr("Connection: close")));
}

ASYNC_TEST(Http, ABadRequestGetsItsStatusAndACloseAfterTheGoodOnes) {
  const auto server = co_await http::listen({.host = "127.0.0.1", .max_body_size = 4}, routes);
  server.events().error.on([] { ADD_FAILURE() << "the client's fault was reported as the handler's"; });
  const std::string chunked = "POST /echo HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n";
  const std::map<std::string, std::string> statuses{{"NONSENSE\r\n\r\n", "400"},
                                                    {chunked + "z\r\n", "400"},
                                                    {chunked + "5\r\n", "413"},
                                                    {get_request("/", "Long: " + large), "431"}};
  for (const auto& [request, status] : statuses) {
    const auto text = co_await transcript(server, get_request("/good") + request, false);
    EXPECT_THAT(text, testing::AllOf(HasSubstr("/goodHTTP/1.1 " + status), HasSubstr("Connection: close")));
  }
}

ASYNC_TEST(Http, AHandlerThatThrowsGivesA500AndTheServerLivesOn) {
  const auto server = co_await http::listen(on_loopback, routes);
  int errors = 0;
  server.events().error.on([&] { ++errors; });
  const auto text = co_await transcript(server, get_request("/throw") + get_request("/next"));
  EXPECT_THAT(text, testing::AllOf(StartsWith("HTTP/1.1 500"), Not(HasSubstr("Secret")), EndsWith("/next")));
  EXPECT_THAT(co_await transcript(server, get_request("/throw?late") + get_request("/next"), false),
              EndsWith("partial\r\n"));
  EXPECT_EQ(errors, 2);
}

ASYNC_TEST(Http, RefusesHeadersAndLengthsThatWouldBreakTheResponse) {
  const auto misuse = [](http::Request&, http::Response& response) {
    EXPECT_THAT(thrown_by([&] { response.set_header("A", "b\r\nInjected: c"); }).what(), HasSubstr("line break"));
    EXPECT_THAT(thrown_by([&] { response.set_header("A: b", "c"); }).what(), HasSubstr("name"));
    EXPECT_THAT(thrown_by([&] { response.status(99); }).what(), HasSubstr("status"));
    response.set_header("Content-Length", "3").write("ab");
    EXPECT_THAT(thrown_by([&] { response.write("cd"); }).what(), HasSubstr("Content-Length"));
    EXPECT_THAT(thrown_by([&] { response.set_header("A", "b"); }).what(), HasSubstr("sent already"));
    response.end("c");
  };
  const auto server = co_await http::listen(on_loopback, misuse);
  EXPECT_EQ(co_await transcript(server, get_request("/")), "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc");
}

ASYNC_TEST(Http, AClientThatLeavesTripsTheTokenAndTheHandlerRunsOn) {
  Event<> started;
  Event<> finished;
  const auto patient = [&](http::Request& request, http::Response& response) -> Task<> {
    const auto token = request.stop_token();
    started.emit();
    co_await stopped(token);
    while (response.write(large)) co_await immediate();
    EXPECT_EQ((co_await failure_of(response.drained())).code(), std::errc::broken_pipe);
    response.end("to nobody");
    finished.emit();
  };
  const auto server = co_await http::listen(on_loopback, patient);
  auto client = co_await send_to(server, get_request("/"));
  co_await started.next();
  client.destroy();
  co_await finished.next();
}

ASYNC_TEST(Http, TimesOutEachKindOfStall) {
  const auto limited = [](auto field) {
    auto options = on_loopback;
    options.*field = 20ms;
    return http::listen(options, routes);
  };
  const auto heads = co_await limited(&http::ServerOptions::headers_timeout);
  EXPECT_EQ(co_await transcript(heads, "", false), "");
  EXPECT_THAT(co_await transcript(heads, "GET / HT", false), StartsWith("HTTP/1.1 408"));
  const auto idle = co_await limited(&http::ServerOptions::keep_alive_timeout);
  EXPECT_THAT(co_await transcript(idle, get_request("/kept"), false), EndsWith("/kept"));
  const auto bodies = co_await limited(&http::ServerOptions::stall_timeout);
  EXPECT_THAT(co_await transcript(bodies, "PUT /echo HTTP/1.1\r\nHost: h\r\nContent-Length: 1\r\n\r\n", false),
              StartsWith("HTTP/1.1 408"));
  auto never_reads = co_await send_to(bodies, get_request("/large"));
  co_await never_reads.readable();
  while (bodies.connections() > 0) co_await sleep(1ms);
}

ASYNC_TEST(Http, AHeadRequestStopsAHandlerThatStreamsWithoutEnd) {
  const auto endless = [](http::Request&, http::Response& response) -> Task<> {
    while (true) {
      if (!response.write("more")) co_await response.drained();
    }
  };
  const auto server = co_await http::listen(on_loopback, endless);
  server.events().error.on([] { ADD_FAILURE() << "it was reported as the handler's fault"; });
  EXPECT_EQ(co_await transcript(server, "HEAD / HTTP/1.1\r\nHost: h\r\n\r\n"), "HTTP/1.1 200 OK\r\n\r\n");
}

ASYNC_TEST(Http, HandsTheSocketOverOnUpgrade) {
  const auto echo_protocol = [](http::Request& request, http::Response& response) -> Task<> {
    if (!request.is_upgrade()) co_return;
    auto [socket, head] = response.set_header("Accept", "yes").upgrade("echo");
    socket.write(head);
    co_await pipe(socket, socket);
  };
  const auto server = co_await http::listen(on_loopback, echo_protocol);
  auto client =
      co_await send_to(server, get_request("/", "Connection: keep-alive, Upgrade\r\nUpgrade: echo\r\n") + "early");
  EXPECT_EQ(co_await read_until(client, "early"),
            "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nAccept: yes\r\nUpgrade: echo\r\n\r\nearly");
  client.write("later");
  EXPECT_EQ(co_await client.read(), "later");
  client.end();
  co_await server.close();
}

ASYNC_TEST(Http, ClosingLosesNothing) {
  const auto server = co_await http::listen({.host = "127.0.0.1", .close_grace = 1h, .close_timeout = 1h}, routes);
  auto idle = co_await send_to(server, get_request("/idle"));
  co_await read_until(idle, "/idle");
  auto slow_reader = co_await send_to(server, get_request("/large", "Connection: close\r\n"));
  auto uploading = co_await send_to(server, "PUT /echo HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\n");
  const auto closed = server.close();

  idle.write(get_request("/one") + get_request("/two"));
  EXPECT_THAT(co_await idle.read_all(), testing::ContainsRegex("\r\n/oneHTTP.*Connection: close\r\n\r\n/two$"));
  uploading.write("hi");
  EXPECT_THAT(co_await uploading.read_all(), testing::ContainsRegex("Connection: close.*hi"));
  EXPECT_TRUE(closed.pending());
  EXPECT_GT((co_await slow_reader.read_all()).size(), large.size());
  idle.destroy();
  uploading.destroy();
  co_await closed;
}

ASYNC_TEST(Http, ClosingEndsIdleConnectionsAfterTheGraceAndTheRestAtTheDeadline) {
  const auto graceful = co_await http::listen({.host = "127.0.0.1", .close_grace = 1ms, .close_timeout = 1h}, routes);
  auto idle = co_await send_to(graceful, "");
  co_await graceful.close();
  EXPECT_EQ(co_await idle.read_all(), "");

  bool cancelled = false;
  bool has_begun = false;
  const auto never_answers = [&](http::Request&, http::Response&) {
    has_begun = true;
    return hang(&cancelled);
  };
  const auto stuck = co_await http::listen({.host = "127.0.0.1", .close_timeout = 1ms}, never_answers);
  auto waiting = co_await send_to(stuck, get_request("/"));
  while (!has_begun) co_await immediate();
  co_await stuck.close();
  EXPECT_TRUE(cancelled);
}

}  // namespace
}  // namespace brood::test
