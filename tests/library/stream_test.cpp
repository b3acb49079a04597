#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "io/socket.hpp"
#include "support.hpp"

namespace brood::test {
namespace {

std::string numbered_bytes(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes += std::to_string(bytes.size()) + ' ';
  return bytes;
}

ASYNC_TEST(Stream, QueuesPastTheKernelsBufferAndAsksTheWriterToWait) {
  for (const auto make : {make_pipe, make_socket_pair}) {
    auto [reader, writer] = make();
    const auto bytes = numbered_bytes(2 << 20);
    EXPECT_TRUE(writer.write("first "));
    EXPECT_FALSE(writer.write(bytes));
    writer.end();
    const auto drained = writer.drained();
    co_await immediate();
    EXPECT_TRUE(drained.pending());
    EXPECT_TRUE(co_await reader.read_all() == "first " + bytes);
    co_await drained;
  }
}

ASYNC_TEST(Stream, DeliversItsQueueAfterItIsDestroyed) {
  auto ends = make_socket_pair();
  const auto bytes = numbered_bytes(2 << 20);
  ends.second.write(bytes);
  ends.second = {};
  EXPECT_TRUE(co_await ends.first.read_all() == bytes);
}

ASYNC_TEST(Stream, WritingToADeadPeerIsAnErrorAndNoSignal) {
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  for (const auto make : {make_pipe, make_socket_pair}) {
    auto ends = make();
    ends.first.destroy();
    EXPECT_EQ(thrown_by([&] { ends.second.write("x"); }).code(), std::errc::broken_pipe);

    ends = make();
    ends.second.write(numbered_bytes(2 << 20));
    ends.first.destroy();
    EXPECT_EQ((co_await failure_of(ends.second.drained())).code(), std::errc::broken_pipe);
  }
  (void)std::signal(SIGPIPE, before);
}

ASYNC_TEST(Stream, ACancelledReadLosesNothing) {
  auto [reader, writer] = make_pipe();
  EXPECT_FALSE(co_await within(reader.read(), 1ms));
  writer.write("kept");
  EXPECT_EQ(co_await reader.read(), "kept");
}

ASYNC_TEST(Stream, APendingReadEndsWhenTheStreamIsDestroyed) {
  auto ends = make_pipe();
  const auto read = ends.first.read();
  ends.first = {};
  EXPECT_EQ(co_await read, std::nullopt);
}

ASYNC_TEST(Stream, ReadAllRefusesMoreThanItsLimit) {
  auto [reader, writer] = make_pipe();
  writer.write("123456");
  EXPECT_EQ((co_await failure_of(reader.read_all(5))).code(), std::errc::value_too_large);
}

TEST(Stream, AnUnreferencedReadLetsTheLoopEnd) {
  bool waited = false;
  run([&] {
    background([&]() -> Task<> {
      auto ends = make_pipe();
      ends.first.unref();
      const auto reading = ends.first.read();
      waited = reading.pending();
      (void)co_await reading;
    });
  });
  EXPECT_TRUE(waited);
}

Task<> echo_one(Listener& listener) {
  auto connection = co_await listener.accept();
  co_await pipe(*connection, *connection);
}

Task<std::string> echo_through(Listener& listener, ConnectOptions target) {
  const auto server = echo_one(listener);
  auto client = co_await connect(target);
  client.write("hello");
  client.end();
  co_return co_await client.read_all();
}

ASYNC_TEST(Net, ListensOnBothFamiliesByDefault) {
  auto listener = co_await listen({});
  for (const char* host : {"127.0.0.1", "::1", "localhost"}) {
    EXPECT_EQ(co_await echo_through(listener, {.host = host, .port = listener.address().port}), "hello") << host;
  }
}

ASYNC_TEST(Net, ErrorsNameTheAddress) {
  auto listener = co_await listen({.host = "127.0.0.1"});
  const auto& address = listener.address();
  const auto taken = co_await failure_of(listen({.host = "127.0.0.1", .port = address.port}));
  EXPECT_EQ(taken.code_name(), "EADDRINUSE");
  EXPECT_EQ(taken.subject(), address.to_string());

  const TempFolder folder;
  const auto path = folder / "absent.sock";
  const auto absent = co_await failure_of(connect({.path = path}));
  EXPECT_EQ(absent.code(), std::errc::no_such_file_or_directory);
  EXPECT_EQ(absent.subject(), path);
}

ASYNC_TEST(Net, AUnixListenerReplacesADeadSocketButNotALiveOne) {
  const TempFolder folder;
  const auto path = folder / "app.sock";
  (void)detail::open_socket({.address = {.path = path}});
  auto listener = co_await listen({.path = path});
  EXPECT_EQ((co_await failure_of(listen({.path = path}))).code(), std::errc::address_in_use);
  EXPECT_EQ(co_await echo_through(listener, {.path = path}), "hello");
  const auto pending = listener.accept();
  listener.close();
  EXPECT_FALSE(co_await pending);
  EXPECT_FALSE(std::filesystem::exists(path));
}

ASYNC_TEST(Net, AcceptWaitsOutAShortageOfDescriptors) {
  auto listener = co_await listen({.host = "127.0.0.1"});
  const auto client = co_await connect({.host = "127.0.0.1", .port = listener.address().port});
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit none{0, limit.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  const auto accepted = listener.accept();
  setrlimit(RLIMIT_NOFILE, &limit);
  EXPECT_TRUE(accepted.pending());
  const auto connection = co_await accepted;
  EXPECT_EQ(connection->remote_address(), client.local_address());
}

ASYNC_TEST(Net, ADroppedStreamDeliversEverythingEvenIfItsInputIsUnread) {
  auto listener = co_await listen({.host = "127.0.0.1"});
  auto client = co_await connect({.host = "127.0.0.1", .port = listener.address().port});
  client.write("unread greeting");
  auto served = (co_await listener.accept()).value();
  const auto bytes = numbered_bytes(1 << 20);
  served.write(bytes);
  served.end();
  EXPECT_FALSE(served.is_writable());
  served = {};
  EXPECT_TRUE(co_await client.read_all() == bytes);
}

ASYNC_TEST(Stream, LeavesASocketThatOthersShareBlocking) {
  auto ends = make_socket_pair();
  const auto reading = ends.first.read();
  EXPECT_TRUE(reading.pending());
  EXPECT_EQ(fcntl(ends.first.fd(), F_GETFL) & O_NONBLOCK, 0);
  co_return;
}

}  // namespace
}  // namespace brood::test
