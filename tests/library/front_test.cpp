#include <fmt/core.h>

#include "cluster/backend_channel.hpp"
#include "front/dispatch_pool.hpp"
#include "io/pairs.hpp"
#include "io/socket.hpp"
#include "support.hpp"

namespace brood::test {
namespace {

namespace front = detail::front;

struct Dialogue {
  std::string request;
  std::string response;
};

const std::vector<Dialogue>& dialogues() {
  static const std::vector<Dialogue> all{
      {"GET / HTTP/1.1\r\nHost: h\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 17\r\n\r\nHTTP/1.1 200 OK\r\n"},
      {"HEAD / HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n"},
      {"GET /%zz HTTP/1.0\r\nConnection: keep-alive\r\n\r\n", "HTTP/1.1 304 \r\nContent-Length: 5\r\n\r\n"},
      {"PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\nGET /",
       "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: a\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: gzip, chunked\r\n\r\n5;x\r\n0\r\n\r\n\r\n0\r\nSum: 1\r\n\r\n",
       "HTTP/1.1 500 Oops\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n0\r\n0\r\nSum: 1\r\n\r\n"},
      {"GET / HTTP/1.1\r\nUpgrade: not asked for\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"}};
  return all;
}

std::string_view take_some(std::string_view& bytes, std::size_t most) {
  const auto piece = bytes.substr(0, *rc::gen::resize(100, rc::gen::inRange<std::size_t>(1, most + 1)));
  bytes.remove_prefix(piece.size());
  return piece;
}

TEST(Relay, GivesEachRequestAndResponseWholeAndApartHoweverTheyAreCut) {
  check_property([] {
    const auto most = *rc::gen::element<std::size_t>(3, 30, 300);
    const auto chosen = *rc::gen::scale(
        0.1, rc::gen::container<std::vector<std::size_t>>(rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, 6))));
    std::string stream;
    for (const auto index : chosen) stream += dialogues()[index].request;
    std::string_view from_client = stream;
    front::Relay relay;
    for (const auto index : chosen) {
      const auto& [request, response] = dialogues()[index];
      std::string sent(relay.take_unsent());
      for (; sent.size() < request.size(); sent += relay.take_unsent()) relay.receive(take_some(from_client, most));
      RC_ASSERT(sent == request && relay.has_request() && relay.can_rewind());
      relay.rewind();
      RC_ASSERT(std::string(relay.take_unsent()) == request);
      std::string answer;
      for (std::string_view rest = response; !rest.empty(); answer += relay.relay(take_some(rest, most), false))
        RC_ASSERT(!relay.is_finished());
      RC_ASSERT(answer == response && relay.is_finished() && relay.keeps_alive() && !relay.can_rewind());
      relay.next_request();
    }
    RC_ASSERT(relay.is_empty());
  });
}

TEST(Relay, KeepsNothingOfOneClientForTheNext) {
  check_property([] {
    const auto& [request, response] = *rc::gen::elementOf(dialogues());
    front::Relay relay;
    relay.receive(request.substr(0, *rc::gen::inRange<std::size_t>(0, request.size())));
    relay.take_unsent();
    if (*rc::gen::arbitrary<bool>()) relay.relay(response.substr(0, *rc::gen::inRange<std::size_t>(0, 40)), false);
    relay.start(std::nullopt);
    relay.receive(request);
    RC_ASSERT(std::string(relay.take_unsent()) == request && std::string(relay.relay(response, false)) == response);
    RC_ASSERT(relay.is_finished());
  });
}

TEST(Relay, ForgetsALongRequestAsItGoesAndSaysWhenTheConnectionEnds) {
  front::Relay relay;
  relay.receive("PUT / HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n");
  for (int piece = 0; piece < 100; ++piece) {
    relay.receive(std::string(10'000, 'x'));
    relay.take_unsent();
    EXPECT_LT(relay.taken(), 2 * front::Relay::longest_replay);
  }
  EXPECT_FALSE(relay.can_rewind());
  EXPECT_EQ(relay.relay("HTTP/1.1 200 Fine\r\nConnection: keep-alive\r\nContent-Length: 1\r\n\r\nx", true),
            "HTTP/1.1 200 Fine\r\nContent-Length: 1\r\nConnection: close\r\n\r\nx");
  EXPECT_TRUE(relay.is_finished() && !relay.keeps_alive());
}

/// Answers each request, which is one read, with that request and its client's port.
Task<> answer_dispatched(detail::DispatchedClient client) {
  while (const auto request = co_await client.stream.read()) {
    const auto body = fmt::format("{}{}", *request, client.stream.remote_address().port);
    client.stream.write(fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", body.size(), body));
  }
}

/// Goes on until the pool has all of its threads, and for some requests more.
Task<int> ask_through(const front::DispatchPool& pool, std::uint16_t port) {
  auto client = co_await connect({.host = "127.0.0.1", .port = port});
  int count = 0;
  for (int left = 200; left > 0; left -= pool.size() == 3 ? 1 : 0) {
    const auto request = fmt::format("POST /{} HTTP/1.1\r\n\r\n", ++count);
    client.write(request);
    const auto answer = co_await client.read();
    EXPECT_THAT(answer.value_or(""), testing::EndsWith(fmt::format("{}{}", request, client.local_address().port)));
  }
  co_return count;
}

ASYNC_TEST(DispatchPool, GrowsAndMovesClientsBetweenThreadsWithoutLosingARequest) {
  TaskGroup workers;
  front::DispatchPool pool({.threads = 3, .cpu_share = 0});
  const auto frontend = std::make_shared<front::Frontend>(std::nullopt, false);
  const auto socket = std::make_shared<const Fd>(detail::open_socket({.address = {.host = "127.0.0.1"}}));
  front::Roster roster{.sockets = {socket}};
  Fd never_read;
  for (int id = 1; id <= 3; ++id) {
    auto [own, theirs] = detail::open_socket_pair();
    roster.candidates.push_back({id, id, {}});
    pool.enlist(roster.backends.emplace_back(std::make_shared<front::Backend>(std::move(own))), frontend);
    const auto serve = [&](detail::DispatchedClient client) { workers.add(answer_dispatched(std::move(client))); };
    if (id == 1) never_read = std::exchange(theirs, Fd());
    if (theirs) workers.add(detail::read_backend_channel(std::move(theirs), serve));
  }
  frontend->update(std::move(roster));
  pool.add(frontend);
  pool.review();

  std::vector<Task<int>> clients(12);
  for (auto& client : clients)
    client = ask_through(pool, detail::SocketAddress::local_of(socket->get()).to_address().port);
  const auto asked = co_await all(std::move(clients));
  while (pool.clients > 0) co_await sleep(1ms);
  auto counts = pool.counts();
  EXPECT_EQ(counts.by_status[200], std::reduce(asked.begin(), asked.end()));
  EXPECT_GT(counts.taken_back, 0);
}

}  // namespace
}  // namespace brood::test
