#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "support.hpp"

namespace brood::test {
namespace {

ASYNC_TEST(Spawn, WaitingSetsUnreadOutputAsideAndLosesNone) {
  const auto child = spawn("sh", {"-c", "head -c 3000000 /dev/zero; head -c 2000000 /dev/zero >&2"});
  EXPECT_TRUE((co_await child.wait()).ok());
  EXPECT_EQ((co_await child.out().read_all()).size(), 3'000'000);
  EXPECT_EQ((co_await child.err().read_all()).size(), 2'000'000);
}

ASYNC_TEST(Spawn, WaitingDoesNotDeadlockOnAReaderWhoLostInterest) {
  const auto child = spawn("seq", {"1000000"});
  Lines lines(child.out());
  EXPECT_EQ(co_await lines.next(), "1");
  EXPECT_TRUE((co_await child.wait()).ok());
}

ASYNC_TEST(Spawn, OutputTooLargeToSetAsideIsReportedToALateReader) {
  const auto child = spawn("head", {"-c", "70000000", "/dev/zero"});
  co_await child.wait();
  EXPECT_THAT((co_await failure_of(child.out().read_all())).what(), HasSubstr("bytes were dropped"));
}

ASYNC_TEST(Spawn, CloseComesEvenIfNobodyReads) {
  const auto child = spawn("echo", {"unread"});
  EXPECT_TRUE((co_await child.events().close.next()).ok());
  EXPECT_EQ(co_await child.out().read_all(), "unread\n");
}

ASYNC_TEST(Spawn, APipelineEndsAsAShellsDoes) {
  const auto source = spawn("yes");
  const auto sink = spawn("head", {"-n", "2"}, {.stdio = {source.out(), Stdio::pipe}});
  EXPECT_EQ(co_await sink.out().read_all(), "y\ny\n");
  EXPECT_EQ((co_await source.wait()).signal, SIGPIPE);
}

ASYNC_TEST(Spawn, DescriptorsPastTheThirdCarryBytesBothWays) {
  const TempFolder folder;
  auto log = co_await open_file(folder / "log", FileMode::write);
  const auto child = spawn("sh", {"-c", "read word <&4; echo $word! >&4; echo logged; test ! -e /proc/$$/fd/3"},
                           {.stdio = {Stdio::ignore, log, Stdio::inherit, Stdio::ignore, Stdio::pipe}});
  child.stdio(4).write("hi\n");
  EXPECT_EQ(co_await child.stdio(4).read_all(), "hi!\n");
  EXPECT_TRUE((co_await child.wait()).ok());
  EXPECT_EQ(read_file_sync(folder / "log"), "logged\n");
  EXPECT_THAT(thrown_by([&] { (void)child.out(); }).what(), HasSubstr("not a pipe"));
  EXPECT_THAT(thrown_by([&] { child.send(1); }).what(), HasSubstr("needs fork"));
}

ASYNC_TEST(Spawn, StopIsASignalThenAGraceThenSigkill) {
  const auto polite = spawn("sh", {"-c", "trap 'echo bye; exit 5' HUP; echo ready; while :; do sleep 0.01; done"},
                            {.kill_signal = SIGHUP, .kill_grace = 1h});
  const auto stubborn = spawn("sh", {"-c", "trap '' TERM; echo ready; exec sleep 600"}, {.kill_grace = 1ms});
  co_await all(polite.out().read(), stubborn.out().read());
  polite.kill(SIGSTOP);
  EXPECT_EQ((co_await polite.stop()).code, 5);
  EXPECT_EQ(co_await polite.out().read_all(), "bye\n");
  EXPECT_EQ((co_await stubborn.stop()).signal, SIGKILL);
  EXPECT_FALSE(stubborn.kill());
}

ASYNC_TEST(Spawn, WithKillTreeNothingOutlivesTheChild) {
  const auto child = spawn("sh", {"-c", "sleep 600 & echo $!"}, {.kill_tree = true});
  co_await child.wait();
  EXPECT_FALSE(is_running(std::stoi(co_await child.out().read_all())));
}

ASYNC_TEST(Spawn, AStopTokenEndsItAndIsAnErrorEvent) {
  const std::stop_source stop;
  const auto child = spawn("sleep", {"600"}, {.signal = stop.get_token()});
  const auto error = child.events().error.next();
  stop.request_stop();
  EXPECT_EQ((co_await error).code(), std::errc::operation_canceled);
  EXPECT_EQ((co_await child.wait()).signal, SIGTERM);
}

TEST(Spawn, ADroppedChildIsEndedAndReapedEvenWhenTheLoopFails) {
  pid_t pid = 0;
  run([&] { pid = spawn("sleep", {"600"}).pid(); });
  EXPECT_EQ(kill(pid, 0), -1);
  thrown_by([&] {
    run([&]() -> Task<> {
      const auto child = spawn("sleep", {"600"});
      pid = child.pid();
      co_await fail_later("main");
    });
  });
  EXPECT_EQ(kill(pid, 0), -1);
}

TEST(Spawn, ADetachedChildOutlivesTheLoopAndIsReapedLater) {
  pid_t pid = 0;
  run([&] {
    const auto child = spawn("sleep", {"600"}, {.detached = true, .stdio = Stdio::ignore});
    child.unref();
    pid = child.pid();
  });
  EXPECT_EQ(getsid(pid), pid);
  kill(pid, SIGKILL);
  run([&] { return until_gone(pid); });
  exec_sync("true");
  EXPECT_EQ(kill(pid, 0), -1);
}

TEST(Spawn, LeavesTheHostsOwnChildrenAlone) {
  const pid_t own = ::fork();
  if (own == 0) _exit(9);
  run([&]() -> Task<> {
    co_await until_gone(own);
    co_await exec("true");
  });
  int status = 0;
  EXPECT_EQ(waitpid(own, &status, 0), own);
  EXPECT_EQ(WEXITSTATUS(status), 9);
}

ASYNC_TEST(Spawn, ATiedChildDiesWithItsParent) {
  const auto parent = fork(fixture("child"), {"tie"});
  const auto tied = (co_await parent.receive()).value().value.as<pid_t>();
  EXPECT_TRUE(is_running(tied));
  parent.kill(SIGKILL);
  co_await until_gone(tied);
}

ASYNC_TEST(Spawn, ATiedChildSurvivesTheThreadThatStartedIt) {
  auto [ours, theirs] = make_socket_pair();
  pid_t pid = 0;
  std::jthread([&, fd = theirs.fd()] {
    run([&] {
      const auto child = spawn("cat", {}, {.die_with_parent = true, .stdio = {fd, fd, Stdio::inherit}});
      child.unref();
      pid = child.pid();
    });
  }).join();
  theirs.destroy();
  ours.write("still here");
  ours.end();
  EXPECT_EQ(co_await ours.read_all(), "still here");
  co_await until_gone(pid);
  co_await exec("true");  // Reaps it.
}

ASYNC_TEST(Spawn, WaitingDoesNotDeadlockOnMessagesThatNobodyReads) {
  const TempFolder folder;
  const auto child = fork(folder.write("talk.js", "for (let n = 0; n < 20000; n++) process.send([n, 'x'.repeat(99)])"),
                          {}, {.env = Env().set("PATH", "/nowhere")});
  EXPECT_TRUE((co_await child.wait()).ok());
  EXPECT_EQ((co_await child.receive())->value[0], 0);
}

ASYNC_TEST(Spawn, RefusesAStreamThatHasReadAhead) {
  const TempFolder folder;
  const auto done = spawn("head", {"-c", "1M", "/dev/zero"});
  co_await done.wait();
  auto file = open_file_sync(folder.write("file", "text"));
  co_await file.read();
  for (Stream* stream : {&done.out(), &file}) {
    EXPECT_THAT(thrown_by([&] { (void)spawn("cat", {}, {.stdio = {*stream, Stdio::pipe}}); }).what(),
                HasSubstr("read ahead"));
  }
}

ASYNC_TEST(Spawn, AChildsStandardDescriptorsBlock) {
  auto ends = make_pipe();
  const auto reading = ends.first.read();
  const auto child = spawn("grep", {"flags", "/proc/self/fdinfo/0"}, {.stdio = {ends.first.fd(), Stdio::pipe}});
  EXPECT_EQ(co_await child.out().read_all(), "flags:\t00\n");
  co_await child.wait();
}

}  // namespace
}  // namespace brood::test
