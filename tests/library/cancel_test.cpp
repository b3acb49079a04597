// Each awaitable call is cancelled while it waits, and what it was called on must work on. The calls of the store,
// the queue, searches and batches are cancelled in their own files.
#include "support.hpp"

namespace brood::test {
namespace {

template <class... T>
void cancel_waiting(Task<T>... tasks) {
  EXPECT_TRUE((tasks.pending() && ...));
  (tasks.cancel(), ...);
}

const std::string& more_than_a_socket_holds() {
  static const std::string bytes(std::size_t{4} << 20, 'x');
  return bytes;
}

ASYNC_TEST(Cancelling, TimersSignalsAndEvents) {
  const std::stop_source stop;
  Event<int> event;
  Event<std::size_t, int> numbered;
  TaskGroup group;
  group.add(later(1));
  cancel_waiting(sleep(1h), immediate(), next_signal(SIGUSR2), stopped(stop.get_token()), event.next(), when_all(event),
                 when_any(event), after(2, event), gather(1, numbered), group.wait(), within(hang(), 1h));
  EXPECT_FALSE(event.has_listeners() || numbered.has_listeners());
  co_await group.wait();
}

ASYNC_TEST(Cancelling, JoinsCancelWhatTheyJoin) {
  std::array<bool, 6> cancelled{};
  Event<Error> failure;
  const auto wait_on = [&](std::size_t index) -> Task<int> {
    co_await hang(&cancelled.at(index));
    co_return 0;
  };
  cancel_waiting(all(wait_on(0)), race(wait_on(1)), timeout(wait_on(2), 1h), or_fail(wait_on(3), failure),
                 each_limit(std::array{4U}, 1, wait_on), map_limit(std::array{5U}, 1, wait_on));
  EXPECT_THAT(cancelled, testing::Each(true));
  EXPECT_FALSE(failure.has_listeners());
  co_return;
}

ASYNC_TEST(Cancelling, StreamsAndLines) {
  auto [near, far] = make_socket_pair();
  auto spare = make_pipe();
  std::array<char, 8> buffer{};
  Lines lines(far);
  cancel_waiting(far.read(), far.read_into(buffer), far.read_all(), far.readable(), lines.next(),
                 pipe(far, spare.second));
  near.write(more_than_a_socket_holds());
  cancel_waiting(near.drained());
  near.end();
  EXPECT_EQ((co_await lines.next())->size(), more_than_a_socket_holds().size());
}

ASYNC_TEST(Cancelling, FilesLookupsAndSockets) {
  const TempFolder folder;
  const auto file = folder.write("file", "text");
  cancel_waiting(read_file(file), write_file("/dev/null", "a"), append_file("/dev/null", "a"), open_file(file),
                 lookup("localhost"));
  EXPECT_EQ(co_await read_file(file), "text");

  auto listener = co_await listen({.host = "127.0.0.1"});
  const auto socket = co_await bind_udp({.host = "127.0.0.1"});
  cancel_waiting(listener.accept());
  cancel_waiting(socket.receive(), listen({.host = "localhost"}), bind_udp({.host = "localhost"}),
                 connect({.host = "127.0.0.1", .port = listener.address().port}));
  socket.send("one", "127.0.0.1", socket.address().port).cancel();  // The kernel takes it at once.
  EXPECT_EQ((co_await socket.receive())->bytes, "one");
  const auto client = co_await connect({.host = "127.0.0.1", .port = listener.address().port});
  EXPECT_TRUE(co_await listener.accept());
}

ASYNC_TEST(Cancelling, ChildrenAndChannels) {
  cancel_waiting(exec("sleep 600"), exec_file("sleep", {"600"}));
  const auto child = fork(fixture("child"));
  auto& channel = child.channel();
  auto spare = make_socket_pair();
  cancel_waiting(child.wait(), child.receive(), channel.ping(), channel.offer("offered", std::move(spare.first)));
  child.send(more_than_a_socket_holds());
  cancel_waiting(channel.drained());
  EXPECT_EQ((co_await child.receive())->value, "offered");
  EXPECT_EQ((co_await child.receive())->value, more_than_a_socket_holds());
  cancel_waiting(child.stop());
  EXPECT_EQ((co_await child.wait()).signal, SIGTERM);
}

ASYNC_TEST(Cancelling, PortsAndWorkers) {
  const MessageChannel<int> ports;
  const BroadcastChannel<int> speaker("cancelled");
  const BroadcastChannel<int> hearer("cancelled");
  const Worker<int> worker([](Port<int> /*parent*/) { return hang(); });
  cancel_waiting(ports.port2.receive(), hearer.receive(), worker.receive(), worker.wait());
  for (int number = 0; number < 5000; ++number) {
    ports.port1.post(number);
    speaker.post(number);
    worker.post(number);
  }
  cancel_waiting(ports.port1.drained(), speaker.drained(), worker.drained());
  cancel_waiting(worker.terminate());
  EXPECT_EQ(co_await ports.port2.receive(), 0);
  EXPECT_EQ(co_await hearer.receive(), 0);
  EXPECT_EQ(co_await worker.wait(), 1);
}

int cancelled_identity(int number) { return number; }
BROOD_JOB(cancelled_identity);

ASYNC_TEST(Cancelling, Pools) {
  const Pool pool({.size = 1, .max_queue = 1});
  const auto gate = std::make_shared<std::atomic<bool>>(false);
  Event<Value> started;
  const auto blocker = pool.run(
      {.progress = &started},
      [](JobContext& context, const std::shared_ptr<std::atomic<bool>>& is_open) {
        context.progress(1);
        is_open->wait(false);
      },
      gate);
  co_await started.next();
  const auto queued = pool.run(cancelled_identity, 7);
  cancel_waiting(pool.room(), pool.run(cancelled_identity, 1), pool.call("cancelled_identity", 1),
                 pool.run_on_all(cancelled_identity, 1), pool.map(std::vector{1, 2}, cancelled_identity),
                 offload(cancelled_identity, 1));
  cancel_waiting(pool.close());
  *gate = true;
  gate->notify_all();
  EXPECT_EQ(co_await queued, 7);
  co_await blocker;
  cancel_waiting(pool.terminate());
  co_await pool.close();
}

ASYNC_TEST(Cancelling, Http) {
  Event<int> waited;
  const auto handler = [&](http::Request& request, http::Response& response) -> Task<> {
    cancel_waiting(request.read());
    cancel_waiting(request.body());
    waited.emit(0);
    response.write(co_await request.body());
    while (response.write(more_than_a_socket_holds())) {
    }
    cancel_waiting(response.drained());
    response.end("end");
  };
  cancel_waiting(http::serve({.host = "127.0.0.1"}, handler), http::listen({.host = "localhost"}, handler));
  const auto server = co_await http::listen({.host = "127.0.0.1"}, handler);
  auto client = co_await connect({.host = "127.0.0.1", .port = server.address().port});
  client.write("POST / HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: 4\r\n\r\n");
  co_await waited.next();
  cancel_waiting(server.closed(), server.close());
  client.write("body");
  const auto reply = co_await client.read_all();
  EXPECT_THAT(reply.substr(0, 300), HasSubstr("body"));
  EXPECT_TRUE(reply.ends_with("end\r\n0\r\n\r\n"));
}

ASYNC_TEST(Cancelling, ACluster) {
  cluster::setup_primary({.exec = fixture("cluster_worker"), .args = Words()});
  cancel_waiting(cluster::supervise({.workers = 1}));
  const auto worker = cluster::workers().at(0);
  worker.send("report");
  EXPECT_EQ((co_await worker.channel().receive())->value[0], true);
  cancel_waiting(cluster::disconnect());
  co_await cluster::disconnect();
  EXPECT_TRUE((co_await worker.process().wait()).ok());
}

}  // namespace
}  // namespace brood::test
