#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <thread>

#include "support.hpp"

namespace brood::test {
namespace {

Task<ExecError> exec_error_of(Task<Output> task) {
  try {
    co_await task;
  } catch (const ExecError& error) {
    co_return error;
  }
  ADD_FAILURE() << "the command did not fail";
  co_return ExecError({}, "", "", Output());
}

/// A command that writes the pid of a grandchild to a pipe, and the means to read it.
struct Telltale {
  Task<pid_t> pid() {
    ends.second.destroy();
    co_return std::stoi((co_await ends.first.read()).value());
  }
  Stdio stdio() const { return {Stdio::standard, Stdio::standard, Stdio::standard, ends.second.fd()}; }

  StreamPair ends = make_pipe();
};

ASYNC_TEST(Exec, GivesAnEmptyStdinUnlessThereIsInput) {
  EXPECT_EQ((co_await exec("cat")).out, "");
  const std::string input(900'000, 'i');
  EXPECT_TRUE((co_await exec("cat", {.input = input})).out == input);
  EXPECT_EQ((co_await exec("echo unread", {.input = input})).out, "unread\n");
}

ASYNC_TEST(Exec, KeepsTheTailOfALongStderr) {
  const auto output = co_await exec("seq 100000 >&2; echo done", {.max_buffer = 13});
  EXPECT_EQ(output.out, "done\n");
  EXPECT_TRUE(output.err_cut);
  EXPECT_EQ(output.err, "[588882 earlier bytes were cut]\n99999\n100000\n");
}

ASYNC_TEST(Exec, StdoutPastMaxBufferIsAnErrorThatKeepsTheOutput) {
  const auto error = co_await exec_error_of(exec_file("yes", {}, {.max_buffer = 6}));
  EXPECT_EQ(error.code(), std::errc::no_buffer_space);
  EXPECT_EQ(error.output().out, "y\ny\ny\n");
  EXPECT_EQ((co_await exec("printf 123456", {.max_buffer = 6})).out, "123456");
}

ASYNC_TEST(Exec, AFailureShowsTheEndOfStderr) {
  const auto error = co_await exec_error_of(exec_file("sh", {"-c", "echo 'no such table' >&2; exit 3"}));
  EXPECT_STREQ(error.what(), "run sh: it exited with code 3\nno such table");
}

ASYNC_TEST(Exec, MergesStderrIntoStdoutInTrueOrder) {
  const auto output = co_await exec("echo 1; echo 2 >&2; echo 3 >/dev/stdout; echo 4 >/dev/stderr",
                                    {.stdio = {Stdio::standard, Stdio::pipe, Stdio::to_stdout}});
  EXPECT_EQ(output.out, "1\n2\n3\n4\n");
}

ASYNC_TEST(Exec, ArgumentsStayTextUnderAShell) {
  const auto output = co_await exec_file("printf '[%s]'", {"it's", "$(id); *", ""}, {.shell = "sh"});
  EXPECT_EQ(output.out, "[it's][$(id); *][]");
}

ASYNC_TEST(Exec, ErrorsNameTheStepThatFailed) {
  const TempFolder folder;
  const auto plain = folder.write("plain", "echo no shebang");
  EXPECT_STREQ((co_await failure_of(exec_file("absent-program"))).what(),
               "spawn absent-program: No such file or directory (ENOENT)");
  EXPECT_THAT((co_await failure_of(exec_file("ls", {}, {.cwd = "/absent"}))).what(),
              HasSubstr("entering its cwd /absent"));
  EXPECT_EQ((co_await failure_of(exec_file(plain))).code(), std::errc::permission_denied);
  EXPECT_THAT((co_await failure_of(exec_file("ls", {std::string(1, '\0')}))).what(), HasSubstr("NUL"));
  EXPECT_THAT((co_await failure_of(exec_file("ls", {}, {.stdio = {999, Stdio::pipe}}))).what(),
              HasSubstr("passing its descriptors"));
  std::filesystem::permissions(plain, std::filesystem::perms::owner_all);
  EXPECT_EQ((co_await exec_file("plain", {}, {.env = Env().set("PATH", folder.path.string())})).out, "no shebang\n");
}

ASYNC_TEST(Exec, ChangesUserAndDropsGroupsOrSaysWhyNot) {
  auto running = exec("id -u; id -G", {.cwd = "/", .uid = 12345, .gid = 54321});
  if (geteuid() == 0) {
    EXPECT_EQ((co_await running).out, "12345\n54321\n");
  } else {
    EXPECT_THAT((co_await failure_of(std::move(running))).what(), HasSubstr("setting its gid"));
  }
  EXPECT_EQ(prctl(PR_GET_DUMPABLE) == 1, true);
}

ASYNC_TEST(Exec, ATimeoutEndsTheWholeGroupEvenIfItIgnoresTheSignal) {
  const auto error =
      co_await exec_error_of(exec("trap '' TERM; sleep 600 & echo $!; wait", {.timeout = 300ms, .kill_grace = 10ms}));
  EXPECT_EQ(error.code(), std::errc::timed_out);
  // On a busy machine the time may run out before there is a grandchild.
  if (!error.output().out.empty()) co_await until_gone(std::stoi(error.output().out));
}

ASYNC_TEST(Exec, ReturnsWhenAnEscapedGrandchildHoldsThePipe) {
  Telltale telltale;
  std::stop_source stop;
  auto running = exec("(setsid sh -c 'sleep 600 & echo $!' &) | cat >&3 & sleep 600",
                      {.signal = stop.get_token(), .kill_tree = true, .stdio = telltale.stdio()});
  const pid_t escaped = co_await telltale.pid();
  stop.request_stop();
  EXPECT_EQ((co_await exec_error_of(std::move(running))).code(), std::errc::operation_canceled);
  kill(escaped, SIGKILL);
}

ASYNC_TEST(Exec, CancellingEndsTheDescendantsOfAChildInOurOwnGroup) {
  Telltale telltale;
  auto running = exec("sh -c 'sleep 600 & echo $! >&3; wait'; true", {.stdio = telltale.stdio()});
  const pid_t grandchild = co_await telltale.pid();
  EXPECT_EQ(getpgid(grandchild), getpgrp());
  running.cancel();
  co_await until_gone(grandchild);
}

ASYNC_TEST(Exec, AStopTokenThatIsTriggeredAlreadyStartsNothing) {
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_EQ((co_await failure_of(exec("true", {.signal = stop.get_token()}))).operation(), "spawn");
}

TEST(ExecSync, NeedsNoLoopAndWorksInsideOne) {
  EXPECT_EQ(exec_sync("echo plain").out, "plain\n");
  EXPECT_EQ(spawn_sync("false").status.code, 1);
  EXPECT_EQ(thrown_by([] { exec_file_sync("false"); }).code(), std::errc::io_error);
  EXPECT_EQ(thrown_by([] { (void)spawn_sync("sleep", {"600"}, {.timeout = 1ms}); }).code(), std::errc::timed_out);
  run([] {
    bool loop_ran = false;
    next_tick([&] { loop_ran = true; });
    EXPECT_EQ(exec_file_sync("echo", {"nested"}).out, "nested\n");
    EXPECT_FALSE(loop_ran);
    next_tick([] {});
  });
}

TEST(Launch, PassesOnNoSignalMaskAndNoIgnoredSignal) {
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  std::jthread([] {
    sigset_t all{};
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    EXPECT_EQ(exec_file_sync("grep", {"-E", "Sig(Blk|Ign)", "/proc/self/status"}).out,
              "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
  }).join();
  (void)std::signal(SIGPIPE, before);
}

TEST(Launch, LeaksNoDescriptorFromAnyThread) {
  const Fd inheritable(open("/dev/null", O_RDONLY));
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int count = 0; count < 4; ++count) {
    threads.emplace_back([] {
      // The fourth is the folder that ls is reading.
      for (int launch = 0; launch < 25; ++launch)
        EXPECT_EQ(exec_file_sync("ls", {"/proc/self/fd"}).out, "0\n1\n2\n3\n");
    });
  }
}

}  // namespace
}  // namespace brood::test
