#include "random_value.hpp"

namespace brood::test {
namespace {

Value or_null(const std::optional<int>& number) { return number ? Value(*number) : Value(nullptr); }

Object report(const Output& output) {
  return {{"out", output.out},
          {"err", output.err},
          {"code", or_null(output.status.code)},
          {"signal", or_null(output.status.signal)}};
}

/// Node's options, as Brood's.
struct Translated {
  explicit Translated(const Value& node) {
    const auto text = [&](std::string_view name) -> std::string_view {
      return node[name].is<std::string>() ? std::string_view(node[name].get<std::string>()) : "";
    };
    const std::map<std::string_view, Encoding> encodings{{"", Encoding::utf8},
                                                         {"latin1", Encoding::latin1},
                                                         {"utf16le", Encoding::utf16le},
                                                         {"hex", Encoding::hex},
                                                         {"base64", Encoding::base64}};
    options = {.cwd = text("cwd"),
               .argv0 = text("argv0"),
               .shell = text("shell"),
               .encoding = encodings.at(text("encoding")),
               .silent = node["silent"] == true};
    if (node["env"].is<Object>()) {
      for (const auto& [name, value] : node["env"].get<Object>()) env.set(name, value.get<std::string>());
      options.env = env;
    }
    if (node["execArgv"].is<Array>()) options.exec_argv = exec_argv = node["execArgv"].as<Words>();
    if (node["input"].is<std::string>()) options.input = text("input");
    options.timeout = 1ms * node["timeout"].as<std::optional<int>>().value_or(0);
    options.kill_signal = node["killSignal"].as<std::optional<int>>().value_or(SIGTERM);
  }

  Env env;
  Args exec_argv;
  ProcessOptions options;
};

Task<Object> report_events(ChildProcess child) {
  Array events;
  const auto note = [&](const char* name) { return [&events, name] { events.emplace_back(name); }; };
  child.events().spawn.on(note("spawn"));
  child.events().message.on(note("message"));
  child.events().disconnect.on(note("disconnect"));
  child.events().disconnect.on([&] { child.in().end(); });
  child.events().exit.on(note("exit"));
  child.events().close.on(note("close"));
  auto [out, err, status] = co_await all(child.out().read_all(), child.err().read_all(), child.events().close.next());
  auto result = report({.out = out, .err = err, .status = status});
  result["events"] = events;
  co_return result;
}

Task<Object> through_brood(const Value& scenario) {
  const auto& call = scenario["call"].get<std::string>();
  const auto& file = scenario["file"].get<std::string>();
  const Args args = scenario["args"].as<std::optional<Words>>().value_or(Words());
  const Translated given(scenario["options"]);
  if (call == "spawnSync") co_return report(spawn_sync(file, args, given.options));
  if (call == "spawn") co_return co_await report_events(spawn(file, args, given.options));
  if (call == "fork") co_return co_await report_events(fork(file, args, given.options));
  const auto running = call == "exec" ? exec(file, given.options) : exec_file(file, args, given.options);
  Object result;
  try {
    result = report(co_await running);
    result["failed"] = false;
  } catch (const ExecError& error) {
    result = report(error.output());
    result["failed"] = true;
  }
  co_return result;
}

ASYNC_TEST(NodeParity, TheSameScenariosGiveTheSameResults) {
  Value scenarios = from_json(R"json([
    {"call": "exec", "file": "echo out; echo err >&2"},
    {"call": "exec", "file": "echo partial; exit 3"},
    {"call": "exec", "file": "kill -USR1 $$"},
    {"call": "exec", "file": "no-such-command-here"},
    {"call": "exec", "file": "pwd; echo $A-$HOME", "options": {"cwd": "/usr", "env": {"A": "a b"}}},
    {"call": "exec", "file": "echo $0", "options": {"shell": "/bin/bash"}},
    {"call": "exec", "file": "exec sleep 600", "options": {"timeout": 20}},
    {"call": "exec", "file": "exec sleep 600", "options": {"timeout": 20, "killSignal": 1}},
    {"call": "exec", "file": "printf 'a\\377\\303\\251\\342\\202'"},
    {"call": "exec", "file": "printf 'a\\377\\303'", "options": {"encoding": "latin1"}},
    {"call": "exec", "file": "printf 'a\\000=\\330\\000\\336'", "options": {"encoding": "utf16le"}},
    {"call": "exec", "file": "printf 'a\\377'", "options": {"encoding": "hex"}},
    {"call": "exec", "file": "printf 'abc\\377'; printf ab >&2", "options": {"encoding": "base64"}},
    {"call": "execFile", "file": "printf", "args": ["%s|", "a b", "$HOME", "", "*"]},
    {"call": "execFile", "file": "false"},
    {"call": "spawnSync", "file": "tr", "args": ["a-z", "A-Z"], "options": {"input": "shout"}},
    {"call": "spawnSync", "file": "sh", "args": ["-c", "echo $0; exit 7"], "options": {"argv0": "renamed"}},
    {"call": "spawn", "file": "sh", "args": ["-c", "echo one; echo two >&2; exit 2"]},
    {"call": "spawn", "file": "echo $((1 + 1))", "options": {"shell": "/bin/sh"}},
    {"call": "spawn", "file": "sh", "args": ["-c", "kill -KILL $$"]},
    {"call": "fork", "args": ["a", "b"], "options": {"silent": true, "execArgv": ["--no-warnings"]}}
  ])json");
  scenarios.get<Array>().back().set("file", fixture("chatty.js"));
  for (const auto& scenario : scenarios.get<Array>()) {
    const auto node = co_await exec_file("node", {fixture("scenario.js"), to_json(scenario)});
    EXPECT_EQ(to_json(co_await through_brood(scenario)) + "\n", node.out) << to_json(scenario);
  }
}

ASYNC_TEST(NodeParity, RandomValuesSurviveARoundTripThroughNode) {
  for (const auto mode : {Serialization::json, Serialization::advanced}) {
    const auto node = fork(fixture("echo.js"), {}, {.serialization = mode});
    for (std::uint64_t seed = 0; seed < 1000; ++seed) {
      const auto value = random_value(seed, mode);
      node.send(value);
      const auto echo = co_await node.receive();
      EXPECT_EQ(echo.value().value, value) << "seed " << seed;
    }
  }
}

ASYNC_TEST(NodeParity, JsonIsWhatNodeWouldWriteForAnyValue) {
  const auto node = fork(fixture("evaluate.js"), {}, {.serialization = Serialization::advanced});
  node.send(
      "process.removeAllListeners('message').on('message', (value) => {"
      "  try { process.send(JSON.stringify(value)); } catch { process.send('refused'); } }); process.send('ready')");
  co_await node.receive();
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    const auto value = random_value(seed, Serialization::advanced);
    node.send(value);
    const auto text = (co_await node.receive()).value().value.get<std::string>();
    if (text == "refused") {
      EXPECT_THAT(thrown_by([&] { (void)to_json(value); }).what(), HasSubstr("BigInt"));
    } else {
      EXPECT_EQ(from_json(to_json(value)), from_json(text)) << "seed " << seed;
    }
  }
}

ASYNC_TEST(NodeParity, ReadsWhatOnlyJavaScriptCanMake) {
  const auto node = fork(fixture("evaluate.js"), {}, {.serialization = Serialization::advanced});
  node.send(
      "const sparse = new Array(3); sparse[1] = 'b';"
      "process.send([sparse, new String('s'), new Number(1), Object(2n), { 1: 'one' }, -(2n ** 64n), /a/ud, new "
      "Uint16Array([1, 2, 3]).subarray(1)])");
  const auto message = co_await node.receive();
  BigInt huge(-1);
  huge.words = {0, 1};
  const Value expected = Array{Array{Value(), "b", Value()},
                               "s",
                               1,
                               BigInt(2),
                               Object{{"1", "one"}},
                               huge,
                               RegExp{"a", "du"},
                               Buffer::of(std::vector<std::uint16_t>{2, 3})};
  EXPECT_EQ(message.value().value, expected);

  node.send("const cycle = []; cycle.push(cycle); process.send(cycle)");
  EXPECT_THAT((co_await failure_of(node.receive())).what(), HasSubstr("cycle"));
}

ASYNC_TEST(NodeParity, TicksTasksImmediatesAndTimersRunInNodesOrder) {
  const auto node = co_await exec_file("node", {"-e", R"(
    const log = (word) => process.stdout.write(word + ' ');
    setImmediate(() => {
      setTimeout(() => { log('timeout'); process.nextTick(log, 'timeout-tick'); }, 1);
      setTimeout(log, 1, 'second-timeout');
      Promise.resolve().then(() => { log('task'); process.nextTick(log, 'task-tick'); }).then(() => log('task-again'));
      process.nextTick(() => { log('tick'); process.nextTick(log, 'nested-tick'); });
      log('sync');
    });
    setImmediate(() => log('second-immediate'));)"});
  std::string order;
  const auto log = [&](const char* word) { return [&order, word] { order.append(word).append(" "); }; };
  Condition done;
  set_immediate([&] {
    set_timeout(
        [&] {
          log("timeout")();
          next_tick(log("timeout-tick"));
        },
        1ms)
        .detach();
    set_timeout(
        [&] {
          log("second-timeout")();
          done.notify_all();
        },
        1ms)
        .detach();
    background([&]() -> Task<> {
      co_await Yield();
      log("task")();
      next_tick(log("task-tick"));
      co_await Yield();
      log("task-again")();
    });
    next_tick([&] {
      log("tick")();
      next_tick(log("nested-tick"));
    });
    log("sync")();
  });
  set_immediate(log("second-immediate"));
  co_await done;
  EXPECT_EQ(order, node.out);
}

}  // namespace
}  // namespace brood::test
