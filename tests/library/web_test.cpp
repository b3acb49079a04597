// Routes, files, TLS, `fetch` and WebSockets, within the library. tests/programs/web.test.js tries them beside Node.
#include "support.hpp"

namespace brood::test {
namespace {

using testing::StartsWith;

struct Order {
  std::string item;
  int count = 0;
  BROOD_FIELDS(item, count)
};

/// A certificate for localhost that is its own authority.
struct Identity {
  Identity() {
    exec_file_sync("openssl", {"req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
                               "subjectAltName=DNS:localhost", "-keyout", key, "-out", cert});
  }

  TempFolder folder;
  std::string cert = folder / "cert.pem";
  std::string key = folder / "key.pem";
};

Task<> place_order(http::Request& request, http::Response& response) {
  auto order = co_await request.json<Order>();
  if (order.count > 9) throw http::StatusError(409, "not in stock");
  order.item += " for " + request.param("user");
  response.status(201).json(order);
}

Task<> describe_request(http::Request& request, http::Response& response) {
  const auto body = co_await request.body();
  response.end(std::string(request.method()) + " " + std::string(request.header("X-Note").value_or("")) + " " + body);
}

Task<> pour(http::Request& /*request*/, http::Response& response) {
  while (true) {
    response.write(std::string(100'000, 'x'));
    co_await response.drained();
    co_await immediate();
  }
}

Task<> echo_messages(http::Request& request, http::Response& response) {
  const auto socket = WebSocket::accept(request, response, {.protocol = "echo", .max_message_size = 1'000'000});
  while (const auto message = co_await socket.receive()) {
    if (message->data == "busy") socket.close(1013, "later");
    if (message->data == "throw") throw http::StatusError(500);
    if (!socket.send(*message) && socket.is_open()) co_await socket.drained();
  }
}

http::Router shop_routes(std::string root = {}) {
  http::Router routes;
  routes.post("/users/:user/orders", place_order).get("/pour", pour).get("/socket", echo_messages);
  routes.get("/path/*rest", [](auto& request, auto& response) { response.end(request.path()); });
  routes.get("/silent", [](auto&, auto&) { return hang(); });
  routes.get("/files/*path", [root](auto& request, auto& response) {
    return http::send_file(request, response, root, request.param("path"));
  });
  for (const char* method : {"GET", "POST", "PUT"}) {
    routes.on(method, "/describe", describe_request);
    routes.on(method, "/go/:status", [](auto& request, auto& response) {
      response.status(std::stoi(request.param("status")))
          .set_header("Location", request.query("to").value_or("/describe"))
          .end("moved");
    });
  }
  return routes;
}

std::string url_of(const http::Server& server, std::string_view path, std::string_view scheme = "http") {
  return std::string(scheme) + "://localhost:" + std::to_string(server.address().port) + std::string(path);
}

Task<std::string> answer_to(Task<FetchResponse> fetching) {
  const auto response = co_await fetching;
  const auto body = co_await response.text();
  co_return std::to_string(response.status()) + " " + body;
}

ASYNC_TEST(Router, ChoosesByMethodAndPathAndTurnsErrorsIntoStatuses) {
  const auto server = co_await http::listen({.host = "127.0.0.1"}, shop_routes());
  const auto orders = url_of(server, "/users/a%2Fb%20é/orders");
  const Value order = Order{"tea", 2};
  const auto placed = co_await fetch(orders, {.json = order});
  EXPECT_TRUE(placed.ok() && placed.header("content-type") == "application/json");
  EXPECT_EQ((co_await placed.json<Order>()).item, "tea for a/b é");
  EXPECT_EQ(co_await answer_to(fetch(orders, {.body = R"({"item":"tea","count":10})"})), "409 not in stock\n");
  EXPECT_THAT(co_await answer_to(fetch(orders, {.body = R"({"item":1})"})), StartsWith("400 read the field item"));
  EXPECT_THAT(co_await answer_to(fetch(orders, {.body = "{"})), StartsWith("400 read JSON"));
  EXPECT_EQ(co_await answer_to(fetch(url_of(server, "/users//orders"))), "404 Not Found\n");
  const auto refused = co_await fetch(url_of(server, "/describe"), {.method = "delete"});
  EXPECT_TRUE(refused.status() == 405 && refused.header("Allow") == "GET, HEAD, POST, PUT");
  EXPECT_EQ(co_await answer_to(fetch(url_of(server, "/describe"), {.method = "HEAD"})), "200 ");
  EXPECT_EQ(co_await answer_to(fetch(url_of(server, "/path/a%2fb/a%252Fb/100%25"))), "200 /path/a%2Fb/a%252Fb/100%");
}

ASYNC_TEST(Router, EveryBadHeadIsAnswered) {
  const auto server = co_await http::listen({.host = "127.0.0.1"}, shop_routes());
  const std::vector<std::pair<std::string, std::string>> cases{
      {"GET / \r\n\r\n", "400"},
      {"GET / HTTP/1.1\r\nHost: a b/c\r\n\r\n", "400"},
      {"GET / HTTP/1.1\r\nHost: [::1]:80\r\n\r\n", "404"},
      {"GET /" + std::string(20'000, 'x') + " HTTP/1.1\r\nHost: a\r\n\r\n", "414"}};
  for (const auto& [head, status] : cases) {
    auto client = co_await connect({.host = "127.0.0.1", .port = server.address().port});
    client.write(head);
    EXPECT_THAT((co_await client.read()).value(), StartsWith("HTTP/1.1 " + status));
  }
}

ASYNC_TEST(SendFile, HonoursRangesAndETagsAndNeverLeavesItsRoot) {
  const TempFolder folder;
  const auto secret = folder.write("secret", "secret");
  for (const char* name : {"site/a.txt", "site/docs/index.html", "site/.env"}) folder.write(name, "0123456789");
  folder.write("site/large", std::string(1'000'000, 'x'));
  std::filesystem::create_symlink(secret, folder.path / "site/absolute");
  std::filesystem::create_symlink("../secret", folder.path / "site/relative");
  const auto server = co_await http::listen({.host = "127.0.0.1"}, shop_routes(folder / "site"));
  const auto file = url_of(server, "/files/a.txt");
  const auto whole = co_await fetch(file);
  const std::string etag(whole.header("ETag").value());
  EXPECT_EQ(whole.header("Content-Type"), "text/plain; charset=utf-8");
  EXPECT_EQ(co_await answer_to(fetch(file, {.headers = {{"If-None-Match", "\"other\", W/" + etag}}})), "304 ");
  EXPECT_EQ(co_await answer_to(fetch(file, {.headers = {{"Range", "bytes=2-4"}, {"If-Range", etag}}})), "206 234");
  EXPECT_EQ(co_await answer_to(fetch(file, {.headers = {{"Range", "bytes=-3"}}})), "206 789");
  EXPECT_EQ(co_await answer_to(fetch(file, {.headers = {{"Range", "bytes=10-"}}})), "416 ");
  EXPECT_EQ(co_await answer_to(fetch(file, {.headers = {{"Range", "bytes=2-4"}, {"If-Range", "\"old\""}}})),
            "200 0123456789");
  EXPECT_EQ(co_await answer_to(fetch(url_of(server, "/files/docs/"))), "200 0123456789");
  EXPECT_EQ((co_await answer_to(fetch(url_of(server, "/files/large")))).size(), 1'000'004U);
  const Words outside{"..%2Fsecret", "docs%2F..%2F..%2Fsecret", "absolute", "relative", ".env", "", "a.txt/b", secret};
  for (const auto& path : outside) EXPECT_EQ((co_await fetch(url_of(server, "/files/" + path))).status(), 404) << path;
}

ASYNC_TEST(Fetch, FollowsRedirectsAsABrowserDoesAndReusesItsConnection) {
  const auto server = co_await http::listen({.host = "127.0.0.1"}, shop_routes());
  const auto after = [&](const char* status, const char* method) {
    return answer_to(
        fetch(url_of(server, "/go/") + status, {.method = method, .headers = {{"X-Note", "note"}}, .body = "body"}));
  };
  EXPECT_EQ(co_await after("302", "POST"), "200 GET note ");
  EXPECT_EQ(co_await after("307", "POST"), "200 POST note body");
  EXPECT_EQ(co_await after("300", "POST"), "300 moved");
  EXPECT_EQ(co_await after("301", "PUT"), "200 PUT note body");
  EXPECT_EQ(co_await after("303", "PUT"), "200 GET note ");
  EXPECT_EQ(co_await answer_to(fetch(url_of(server, "/go/302"), {.max_redirects = 0})), "302 moved");
  EXPECT_EQ((co_await fetch(url_of(server, "/go/302"))).url(), url_of(server, "/describe"));
  EXPECT_LE(server.connections(), 1U);
  EXPECT_EQ((co_await failure_of(fetch(url_of(server, "/go/302?to=/go/302"), {.max_redirects = 1}))).code(),
            std::errc::too_many_symbolic_link_levels);
  EXPECT_THAT((co_await failure_of(fetch(url_of(server, "/go/302?to=file:///etc/passwd")))).what(), HasSubstr("file"));
}

ASYNC_TEST(Fetch, ReusesItsConnectionsWhenMoreAreBusyThanItKeepsIdle) {
  constexpr std::size_t clients = 300;
  std::set<std::string> callers;
  const auto note_caller = [&](http::Request& request, http::Response& response) {
    callers.insert(request.remote_address().to_string());
    response.end("noted");
  };
  const auto server = co_await http::listen({.host = "127.0.0.1"}, note_caller);
  const auto ask_thrice = [&]() -> Task<> {
    for (int count = 0; count < 3; ++count) EXPECT_EQ(co_await answer_to(fetch(url_of(server, "/"))), "200 noted");
  };
  TaskGroup asking;
  for (std::size_t client = 0; client < clients; ++client) asking.add(ask_thrice());
  co_await asking.wait();
  EXPECT_LE(callers.size(), clients);

  std::vector<Task<FetchResponse>> burst;
  while (burst.size() < clients) burst.push_back(fetch(url_of(server, "/")));
  const auto kept_responses = co_await all(std::move(burst));
  // libcurl closes at most one spare connection as each request ends.
  while (server.connections() > 260) co_await answer_to(fetch(url_of(server, "/")));
}

ASYNC_TEST(Fetch, StreamsBothWaysWithinItsLimitsAndCanBeCancelled) {
  const auto server = co_await http::listen({.host = "127.0.0.1"}, shop_routes());
  auto [body, source] = make_pipe();
  const auto uploading = answer_to(fetch(url_of(server, "/describe"), {.method = "PUT"}, std::move(body)));
  for (int piece = 0; piece < 10; ++piece) {
    source.write(std::string(100'000, 'x'));
    co_await source.drained();
  }
  source.end();
  EXPECT_EQ((co_await uploading).size(), 1'000'009U);

  const auto endless = co_await fetch(url_of(server, "/pour"), {.max_size = 30'000'000});
  co_await sleep(20ms);
  EXPECT_LT((co_await endless.read())->size(), 10'000'000U);
  EXPECT_THAT((co_await failure_of(endless.text())).what(), HasSubstr("larger than max_size"));
  EXPECT_EQ((co_await failure_of(fetch(url_of(server, "/silent"), {.timeout = 10ms}))).code(), std::errc::timed_out);

  auto listener = co_await listen({.host = "127.0.0.1"});
  auto abandoned = fetch("http://" + listener.address().to_string());
  auto peer = co_await listener.accept();
  (void)co_await peer->read();
  abandoned.cancel();
  EXPECT_FALSE(co_await peer->read());
  EXPECT_THAT((co_await failure_of(fetch("localhost/a"))).what(), HasSubstr("must begin with http://"));
  EXPECT_THAT((co_await failure_of(fetch(url_of(server, "/?key=secret"), {.headers = {{"A", "b\r\nC: d"}}}))).what(),
              testing::AllOf(HasSubstr("line break"), testing::Not(HasSubstr("secret"))));
}

ASYNC_TEST(Fetch, NeverSendsAPostTwiceNorTakesHalfAHeadForAnAnswer) {
  auto listener = co_await listen({.host = "127.0.0.1"});
  const auto url = "http://" + listener.address().to_string();
  const auto first = answer_to(fetch(url));
  auto peer = co_await listener.accept();
  (void)co_await peer->read();
  peer->write("HTTP/1.1 204 No Content\r\n\r\n");
  EXPECT_EQ(co_await first, "204 ");
  auto posting = fetch(url, {.body = "once"});
  (void)co_await peer->read();
  peer->destroy();
  EXPECT_THAT((co_await failure_of(std::move(posting))).what(), HasSubstr("may or may not"));

  auto other = co_await listen({.host = "127.0.0.1"});
  auto getting = fetch("http://" + other.address().to_string());
  peer = co_await other.accept();
  (void)co_await peer->read();
  peer->write("HTTP/1.1 200 OK\r\nA: b\r\n");
  peer->end();
  EXPECT_EQ((co_await failure_of(std::move(getting))).code(), std::errc::connection_reset);
}

ASYNC_TEST(Tls, CarriesAStreamAndChecksBothTheCertificateAndTheName) {
  const Identity identity;
  const auto trusting = Tls::client({.ca = identity.cert});
  auto listener =
      co_await listen({.host = "127.0.0.1", .tls = Tls::server({.cert = identity.cert, .key = identity.key})});
  const auto port = listener.address().port;
  const auto serve_one = [&]() -> Task<> {
    auto client = co_await listener.accept();
    client->write("hello ");  // Before the handshake.
    co_await pipe(*client, *client);
  };
  const auto serving = serve_one();
  auto stream = co_await connect({.host = "localhost", .port = port, .tls = trusting});
  const std::string large(std::size_t{8} << 20, 'x');
  EXPECT_FALSE(stream.write(large));
  stream.end();
  EXPECT_TRUE(co_await stream.read_all() == "hello " + large);
  co_await serving;

  const auto refusing = all_settled(serve_one(), serve_one());
  EXPECT_THAT((co_await failure_of(connect({.host = "localhost", .port = port, .tls = Tls::client()}))).what(),
              HasSubstr("self-signed"));
  EXPECT_THAT((co_await failure_of(connect({.host = "127.0.0.1", .port = port, .tls = trusting}))).what(),
              HasSubstr("mismatch"));
  co_await refusing;
  EXPECT_THAT(thrown_by([&] { (void)Tls::server({.cert = identity.cert, .key = Identity().key}); }).what(),
              HasSubstr("load the TLS key"));
  EXPECT_THAT(thrown_by([&] { (void)Tls::server({.cert = "absent", .key = identity.key}); }).what(),
              HasSubstr("absent: No such file"));
}

ASYNC_TEST(Tls, ServesHttpsAndCanRequireAClientsCertificate) {
  const Identity own;
  const Identity client;
  const auto server =
      co_await http::listen({.host = "127.0.0.1", .tls = Tls::server({own.cert, own.key, client.cert})}, shop_routes());
  const auto url = url_of(server, "/describe", "https");
  EXPECT_EQ(co_await answer_to(fetch(url, {.body = "body", .tls = {client.cert, client.key, own.cert}})),
            "200 POST  body");
  EXPECT_EQ((co_await failure_of(fetch(url))).code(), std::errc::permission_denied);
  co_await failure_of(fetch(url, {.tls = {.ca = own.cert}}));
  const auto socket = co_await WebSocket::connect(url_of(server, "/socket", "wss"),
                                                  {.tls = Tls::client({client.cert, client.key, own.cert})});
  socket.send("secure");
  EXPECT_EQ((co_await socket.receive())->data, "secure");
  socket.close();
  co_await socket.closed();
}

ASYNC_TEST(WebSocket, CarriesMessagesAndEndsWithTheFittingCode) {
  const auto server = co_await http::listen({.host = "127.0.0.1"}, shop_routes());
  server.events().error.on([] {});
  const auto url = url_of(server, "/socket", "ws");
  const auto socket = co_await WebSocket::connect(url, {.protocol = "echo"});
  EXPECT_EQ(socket.protocol(), "echo");
  for (const std::size_t size : {0U, 125U, 126U, 65'536U, 1'000'000U}) {
    socket.send_binary(std::string(size, '\xFF'));
    const auto echo = co_await socket.receive();
    EXPECT_TRUE(echo->is_binary && echo->data == std::string(size, '\xFF'));
  }
  EXPECT_EQ(thrown_by([&] { socket.send("\xFF"); }).code(), std::errc::illegal_byte_sequence);
  const std::vector<std::pair<std::string, int>> endings{
      {std::string(1'000'001, 'x'), 1009}, {"throw", 1011}, {"busy", 1013}};
  for (const auto& [message, code] : endings) {
    const auto other = co_await WebSocket::connect(url);
    other.send(message);
    EXPECT_EQ((co_await other.closed()).code, code);
  }
  EXPECT_THAT((co_await failure_of(WebSocket::connect(url_of(server, "/absent", "ws")))).what(), HasSubstr("404"));
  EXPECT_EQ((co_await fetch(url_of(server, "/socket"))).status(), 426);
  co_await server.close();
  EXPECT_FALSE(co_await socket.receive());
  EXPECT_EQ((co_await socket.closed()).code, 1001);
  EXPECT_FALSE(socket.send("late"));
}

ASYNC_TEST(WebSocket, DropsAPeerThatIsSilentOrDoesNotRead) {
  for (const bool floods : {false, true}) {
    Event<std::string> ended;
    const auto handle = [&](http::Request& request, http::Response& response) -> Task<> {
      const auto socket =
          WebSocket::accept(request, response, {.max_backlog = 1'000'000, .ping_interval = floods ? 1h : 5ms});
      while (floods && socket.is_open()) socket.send(std::string(100'000, 'x'));
      const auto status = co_await socket.closed();
      ended.emit(std::to_string(status.code) + " " + status.reason);
    };
    const auto server = co_await http::listen({.host = "127.0.0.1"}, handle);
    auto peer = co_await connect({.host = "127.0.0.1", .port = server.address().port});
    peer.write(
        "GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: "
        "13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n");
    const std::string ending = co_await ended.next();
    EXPECT_THAT(ending, testing::AllOf(StartsWith("1006"), HasSubstr(floods ? "max_backlog" : "ping")));
  }
}

}  // namespace
}  // namespace brood::test
