#include <fcntl.h>

#include "ipc/ring.hpp"
#include "random_value.hpp"

namespace brood::test {
namespace {

using namespace std::string_literals;

/// Each kind of child in each mode.
std::vector<ChildProcess> echo_children() {
  std::vector<ChildProcess> children;
  for (const auto mode : {Serialization::json, Serialization::advanced}) {
    for (const char* name : {"child", "echo.js"}) children.push_back(fork(fixture(name), {}, {.serialization = mode}));
  }
  return children;
}

Task<Value> next_value(Channel& channel) { co_return (co_await channel.receive()).value().value; }

ASYNC_TEST(NodeChannel, KeepsMessagesAndSocketsInOrder) {
  for (const auto& child : echo_children()) {
    std::vector<Stream> kept;
    for (int number = 0; number < 300; ++number) {
      if (number % 50 != 0) {
        child.send(number);
        continue;
      }
      auto [ours, theirs] = make_socket_pair();
      kept.push_back(std::move(ours));
      child.send(number, std::move(theirs));
    }
    for (int number = 0; number < 300; ++number) {
      const auto message = (co_await child.receive()).value();
      EXPECT_EQ(message.value, number);
      EXPECT_EQ(static_cast<bool>(message.handle), number % 50 == 0);
      if (!message.handle) continue;
      message.handle.take_stream().write(std::to_string(number));
      EXPECT_EQ(co_await kept[static_cast<std::size_t>(number / 50)].read(), std::to_string(number));
    }
  }
}

ASYNC_TEST(NodeChannel, AServerThatWasSentThereAndBackStillAccepts) {
  for (const auto& child : echo_children()) {
    auto original = co_await listen({.host = "127.0.0.1"});
    child.send("server", original);
    original.close();
    const auto message = (co_await child.receive()).value();
    EXPECT_EQ(message.handle.kind(), Handle::Kind::server);
    auto returned = message.handle.take_listener();
    co_await child.stop();
    const auto client = co_await connect({.host = "127.0.0.1", .port = returned.address().port});
    EXPECT_EQ((co_await returned.accept()).value().remote_address(), client.local_address());
  }
}

ASYNC_TEST(NodeChannel, CarriesMessagesLargerThanAnyBuffer) {
  const Value large = std::string(std::size_t{5} << 20, 'x');
  for (const auto& child : echo_children()) {
    EXPECT_FALSE(child.send(large));
    EXPECT_TRUE(child.connected());
    co_await child.channel().drained();
    EXPECT_TRUE(co_await next_value(child.channel()) == large);
    EXPECT_TRUE(co_await child.channel().ping());
    child.disconnect();
    EXPECT_EQ(thrown_by([&] { child.send(1); }).code(), std::errc::broken_pipe);
    EXPECT_TRUE((co_await child.wait()).ok());
  }
}

ASYNC_TEST(Channel, TwoBroodEndsMoveToSharedMemory) {
  for (const auto mode : {Serialization::json, Serialization::advanced}) {
    const auto child = fork(fixture("child"), {}, {.serialization = mode});
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
      const auto value = random_value(seed, mode);
      child.send(value);
      EXPECT_EQ(co_await next_value(child.channel()), value);
    }
    EXPECT_THAT(read_file_sync("/proc/self/maps"), HasSubstr("memfd:brood-channel"));
  }
}

ASYNC_TEST(Channel, AMessageSentJustBeforeExitArrivesWholeAndFirst) {
  const auto child = fork(fixture("child"), {"farewell"});
  std::size_t size = 0;
  child.events().message.on([&](const Message& message) { size = message.value.get<std::string>().size(); });
  EXPECT_TRUE((co_await child.wait()).ok());
  EXPECT_EQ(size, std::size_t{8} << 20);
}

ASYNC_TEST(Channel, APeerKilledInMidWriteIsADisconnect) {
  const auto child = fork(fixture("child"), {"stall"});
  co_await child.channel().ping();
  child.send("go");
  EXPECT_EQ(co_await next_value(child.channel()), "whole");
  EXPECT_FALSE(co_await child.receive());
  EXPECT_EQ((co_await child.wait()).signal, SIGKILL);
}

ASYNC_TEST(Channel, HoldsMessagesForALateListener) {
  auto ends = make_socket_pair();
  Channel left(std::move(ends.first));
  Channel right(std::move(ends.second));
  EXPECT_FALSE(co_await within(right.receive(), 1ms));
  left.send(1);
  left.send(Object{{"cmd", "NODE_SOMETHING"}});
  left.send(Object{{"cmd", "NODE_"}});
  co_await left.ping();
  const auto heard = co_await after(2, right.events().message);
  EXPECT_EQ(heard[0].value, 1);
  EXPECT_EQ(heard[1].value["cmd"], "NODE_");
}

ASYNC_TEST(Channel, AReaderThatFallsBehindSlowsTheSender) {
  auto ends = make_socket_pair();
  Channel left(std::move(ends.first));
  Channel right(std::move(ends.second));
  int sent = 0;
  for (bool room = true; room && sent < 100'000; co_await immediate())
    room = left.send(Array{sent++, std::string(1000, 'x')});
  EXPECT_LT(sent, 100'000);
  const auto drained = left.drained();
  for (int number = 0; number < sent; ++number) EXPECT_EQ((co_await next_value(right))[0], number);
  co_await drained;
}

ASYNC_TEST(Channel, AQueueAtItsLimitIsNotAClosedChannel) {
  auto ends = make_socket_pair();
  Channel channel(std::move(ends.first), Serialization::advanced);
  const Value block = Buffer(std::string(std::size_t{64} << 20, 'x'));
  const auto flood = [&] {
    for (int count = 0; count < 10; ++count) channel.send(block);
  };
  EXPECT_EQ(thrown_by(flood).code(), std::errc::no_buffer_space);
  EXPECT_TRUE(channel.connected());
  ends.second.destroy();
  EXPECT_EQ((co_await failure_of(channel.drained())).code(), std::errc::broken_pipe);
}

ASYNC_TEST(Channel, RunsOverTcpWhereItCarriesNoHandles) {
  auto listener = co_await listen({.host = "127.0.0.1"});
  Channel client(co_await connect({.host = "127.0.0.1", .port = listener.address().port}), Serialization::advanced);
  Channel server((co_await listener.accept()).value(), Serialization::advanced);
  client.send(BigInt(7));
  EXPECT_EQ(thrown_by([&] { client.send(1, listener); }).code(), std::errc::operation_not_supported);
  client.disconnect();
  EXPECT_EQ(co_await next_value(server), BigInt(7));
  EXPECT_FALSE(co_await server.receive());
}

ASYNC_TEST(Channel, ABadFrameClosesItWithAnErrorAfterTheGoodOnes) {
  const std::vector<std::tuple<Serialization, std::string, std::string>> cases{
      {Serialization::json, "true\n{oops\n", "JSON"},
      {Serialization::json, "true\n" + std::string(2000, '[') + std::string(2000, ']') + "\n", "nested"},
      {Serialization::json, "true\n{\"cmd\":\"NODE_HANDLE_ACK\"}\n", "never sent"},
      {Serialization::advanced, "\0\0\0\3\xFF\x0FT{\"a\":1}\n"s, "larger than"},
      {Serialization::advanced, "\0\0\0\3\xFF\x0FT\0\0\0\3\xFF\x0F!"s, "unknown tag"}};
  for (const auto& [mode, bytes, cause] : cases) {
    auto ends = make_socket_pair();
    Channel channel(std::move(ends.first), mode);
    const auto event = channel.events().error.next();
    ends.second.write(bytes);
    EXPECT_EQ(co_await next_value(channel), true);
    EXPECT_THAT((co_await failure_of(channel.receive())).what(), HasSubstr(cause));
    EXPECT_THAT((co_await event).what(), HasSubstr(cause));
    EXPECT_EQ(co_await ends.second.read(), std::nullopt);
  }
}

ASYNC_TEST(Channel, SendsAHandleAgainWhenThePeerCouldNotTakeIt) {
  auto ends = make_socket_pair();
  Channel channel(std::move(ends.first));
  const Handle file(Handle::Kind::socket, Fd(open("/dev/null", O_RDONLY | O_CLOEXEC)));
  EXPECT_EQ(thrown_by([&] { channel.send(1, file); }).code(), std::errc::not_a_socket);
  channel.send("with a socket", make_socket_pair().first);
  Lines lines(ends.second);
  int attempts = 0;
  while (const auto line = co_await lines.next()) {
    EXPECT_EQ(from_json(*line)["msg"], "with a socket");
    ++attempts;
    ends.second.write("{\"cmd\":\"NODE_HANDLE_NACK\"}\n");
  }
  EXPECT_EQ(attempts, 4);
  EXPECT_THAT((co_await failure_of(channel.receive())).what(), HasSubstr("could not take it"));
}

TEST(Ring, DeliversEveryByteInOrderAcrossTheWrap) {
  check_property([] {
    const auto ring = std::make_unique<detail::Ring>();
    detail::RingWriter writer(*ring);
    detail::RingReader reader(*ring);
    std::string sent;
    std::string received;
    const auto size = rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(1, detail::Ring::capacity + 100));
    for (char letter = 'a'; letter < 'g'; ++letter) {
      const std::string piece(*size, letter);
      sent.append(piece, 0, writer.write(piece));
      std::string buffer(*size, '\0');
      received.append(buffer.data(), reader.read(buffer));
    }
    RC_ASSERT(!received.empty());
    RC_ASSERT(sent.starts_with(received));
    RC_ASSERT(reader.has_bytes() == (sent.size() > received.size()));
    ring->written += 2 * detail::Ring::capacity;
    RC_ASSERT_THROWS_AS(reader.read(received), Error);
  });
}

}  // namespace
}  // namespace brood::test
