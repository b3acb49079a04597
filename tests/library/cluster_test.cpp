#include <set>

#include "support.hpp"

namespace brood::test {
namespace {

using cluster::Policy;
constexpr std::array every_policy{Policy::reuseport, Policy::round_robin, Policy::shared};

void use_program(std::string_view name, Policy policy = Policy::reuseport) {
  cluster::setup_primary({.exec = fixture(name), .args = Words(), .scheduling_policy = policy});
}

Task<Value> ask(cluster::Worker worker, Value order) {
  worker.send(order);
  co_return (co_await worker.channel().receive()).value().value;
}

Task<std::string> who_answers(ConnectOptions target) {
  auto connection = co_await connect(target);
  co_return (co_await connection.read()).value_or("nobody");
}

Task<> disconnect_and_wait() {
  const auto all = cluster::workers();
  co_await cluster::disconnect();
  for (const auto& worker : all) EXPECT_TRUE((co_await worker.process().wait()).ok());
}

ASYNC_TEST(Cluster, FiresItsEventsInNodesOrder) {
  Words log;
  const auto note = [&](const char* name) { return [&log, name] { log.emplace_back(name); }; };
  auto& events = cluster::events();
  events.setup.on(note("setup"));
  events.fork.on(note("fork"));
  events.online.on(note("online"));
  events.listening.on(note("listening"));
  events.message.on(note("message"));
  events.disconnect.on(note("disconnect"));
  events.exit.on(note("exit"));
  use_program("cluster_worker");
  const auto worker = cluster::fork();
  worker.send(0);
  EXPECT_TRUE(std::get<0>(co_await events.message.next()) == worker);
  EXPECT_TRUE(worker.is_connected() && !worker.is_dead() && !worker.exited_after_disconnect());
  worker.send("leave");
  co_await events.exit.next();
  EXPECT_THAT(log, ElementsAre("setup", "fork", "online", "listening", "message", "disconnect", "exit"));
  EXPECT_TRUE(!worker.is_connected() && worker.is_dead() && worker.exited_after_disconnect());
  EXPECT_TRUE(cluster::workers().empty());
}

ASYNC_TEST(Cluster, SettingsAddUpAndOnlyThePrimaryHasThem) {
  EXPECT_TRUE(cluster::is_primary());
  use_program("cluster_worker");
  const auto before = cluster::fork(Env().set("EXTRA", "given"));
  cluster::setup_primary({.silent = true, .serialization = Serialization::advanced});
  const auto after = cluster::fork();
  EXPECT_EQ(cluster::settings().exec, fixture("cluster_worker"));
  EXPECT_EQ(to_json(co_await ask(before, "report")), R"([true,"given","0",null])");
  EXPECT_TRUE((co_await ask(after, "report"))[1].is<Undefined>());
  EXPECT_NO_THROW((void)after.process().out());
  EXPECT_THROW((void)before.process().out(), Error);
  EXPECT_THAT((co_await ask(before, "fork")).get<std::string>(), HasSubstr("this process is a worker"));
  before.kill();
  EXPECT_EQ((co_await before.process().wait()).signal, SIGTERM);
  EXPECT_FALSE(before.exited_after_disconnect());
  co_await disconnect_and_wait();
}

ASYNC_TEST(Cluster, WorkersShareTcpUnixAndUdpUnderEveryPolicy) {
  const TempFolder folder;
  const auto path = folder / "app.sock";
  for (const auto policy : every_policy) {
    use_program("cluster_worker", policy);
    const auto first = cluster::fork();
    const auto second = cluster::fork();
    const auto port = (co_await ask(first, 0)).as<std::uint16_t>();
    EXPECT_EQ(co_await ask(second, 0), port);
    EXPECT_NE(co_await ask(second, 0), port);
    EXPECT_THAT((co_await ask(first, port)).get<std::string>(), HasSubstr("EADDRINUSE"));
    co_await all(ask(first, path), ask(second, path));
    for (const auto target : {ConnectOptions{.host = "127.0.0.1", .port = port}, ConnectOptions{.path = path}}) {
      std::set<std::string> ids;
      const std::size_t fewest = policy == Policy::shared ? 1 : 2;
      for (int count = 0; count < 64 || (ids.size() < fewest && count < 10'000); ++count)
        ids.insert(co_await who_answers(target));
      EXPECT_FALSE(ids.contains("nobody"));
      EXPECT_GE(ids.size(), fewest);
    }

    const auto udp_port = (co_await ask(first, "udp")).as<std::uint16_t>();
    EXPECT_EQ(co_await ask(second, "udp"), udp_port);
    const auto client = co_await bind_udp({.host = "127.0.0.1"});
    co_await client.send("ping", "127.0.0.1", udp_port);
    EXPECT_EQ((co_await client.receive()).value().bytes, "ping!");
    co_await disconnect_and_wait();
    EXPECT_FALSE(std::filesystem::exists(path));
  }
}

ASYNC_TEST(Cluster, ADisconnectWaitsForOpenConnections) {
  use_program("cluster_worker");
  const auto worker = cluster::fork();
  const auto port = (co_await ask(worker, 0)).as<std::uint16_t>();
  auto client = co_await connect({.host = "127.0.0.1", .port = port});
  co_await client.read();
  const auto disconnected = cluster::disconnect();
  EXPECT_TRUE(co_await worker.channel().ping());
  client.write("still open");
  EXPECT_EQ(co_await client.read(), "still open");
  EXPECT_TRUE(disconnected.pending());
  client.end();
  co_await disconnected;
  EXPECT_TRUE((co_await worker.process().wait()).ok());
}

ASYNC_TEST(Cluster, ASlotWhoseWorkerIsStoppedIsServedByAnother) {
  use_program("cluster_worker");
  const auto stopped = cluster::fork();
  const auto running = cluster::fork();
  const auto port = (co_await ask(stopped, 0)).as<std::uint16_t>();
  co_await ask(running, 0);
  stopped.kill(SIGSTOP);
  while (read_file_sync("/proc/" + std::to_string(stopped.pid()) + "/stat").find(") T") == std::string::npos)
    co_await immediate();
  for (int count = 0; count < 32; ++count)
    EXPECT_EQ(co_await who_answers({.host = "127.0.0.1", .port = port}), std::to_string(running.id()));
  stopped.kill(SIGCONT);
  co_await disconnect_and_wait();
}

ASYNC_TEST(Cluster, ForksNodeWorkersAndSupervisesThem) {
  const TempFolder folder;
  const auto script =
      folder.write("app.js",
                   "const server = require('net').createServer((socket) => socket.end(process.argv[2])).listen(0);"
                   "process.on('SIGTERM', () => server.close((error) => process.exit(error ? 9 : 7)));");
  cluster::setup_primary({.exec = script, .args = Words{"from Node"}});
  const auto supervising = cluster::supervise({.workers = 1});
  const auto [first, at] = co_await cluster::events().listening.next();
  first.kill(SIGKILL);
  const auto [second, again] = co_await cluster::events().listening.next();
  EXPECT_EQ(co_await who_answers({.host = "127.0.0.1", .port = at.address.port}), "from Node");
  kill(getpid(), SIGTERM);
  EXPECT_TRUE(co_await supervising);
  EXPECT_EQ(second.process().status().value().code, 7);
}

}  // namespace
}  // namespace brood::test
