#include <brood/script/script_worker.hpp>

#include "random_value.hpp"

namespace brood::test {
namespace {

Worker<Value> evaluating(const std::string& source) {
  return script_worker("const { parentPort } = require('worker_threads'); " + source, {}, {.eval = true});
}

/// What fixtures/run_worker.js prints.
Task<std::string> events_of(std::string file) {
  testing::internal::CaptureStdout();
  const Value data = Object{{"name", "Ada"}};
  const auto worker = script_worker(file, data, {.env = Env().set("COLOUR", "teal")});
  Array events;
  worker.events().message.on([&](const Value& message) { events.push_back(message); });
  try {
    for (const int number : {1, 2, 3}) worker.post(number);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has ended already.
  }
  const auto exit = worker.events().exit.next();
  try {
    co_await worker.wait();
  } catch (const ForeignError& error) {
    events.emplace_back(error.details().name + ": " + error.details().message);
  }
  events.emplace_back("exit " + std::to_string(co_await exit));
  co_return testing::internal::GetCapturedStdout() + to_json(events) + "\n";
}

/// The first engine opens some descriptors that the process keeps, so it comes before the count.
#define SCRIPT_TEST(name)                                    \
  Task<> ScriptWorker_##name();                              \
  TEST(ScriptWorker, name) {                                 \
    run([]() -> Task<> { co_await evaluating("").wait(); }); \
    run_and_check(ScriptWorker_##name);                      \
  }                                                          \
  Task<> ScriptWorker_##name()

SCRIPT_TEST(BehavesAsOnNode) {
  const TempFolder folder;
  folder.write("lib/index.js",
               "#!/usr/bin/env node\nexports.early = 1; exports.other = require('../other'); exports.isMain = "
               "require.main === module;");
  folder.write("other.js", "module.exports = { sawEarly: require('./lib').early, file: __filename.split('/').pop() };");
  folder.write("data.json", "\xEF\xBB\xBF{\"n\": [1]}");
  folder.write("package/package.json", R"({"main": "built"})");
  folder.write("package/built.js", "module.exports = 'main'");
  const Words scripts{
      "",
      "parentPort.onmessage = ({ data }) => { post(data); if (data === 2) parentPort.close(); }",
      "const hear = (n) => { post(n); if (n === 3) process.exit(); }; parentPort.on('message', hear).on('message', "
      "hear)",
      "let n = 0; setInterval(function () { post(++n); if (n === 3) clearInterval(this); })",
      "post(require('./package'))",
      "const a = new Uint8Array(3), b = new ArrayBuffer(2); parentPort.postMessage(1, [a.buffer]);"
      "parentPort.postMessage({}, { transfer: [b] }); post([a.length, b.byteLength])",
      "post({ text: 'x'.repeat(5000), get inner() { post({ first: 1 }); return 2; }, sparse: [1, , 3] })",
      "post(JSON.parse('{\"__proto__\": 1}')); post([new String('é'), new Number(2), new (class { x = 1 })()])",
      "parentPort.on('message', (n) => { post(n); Promise.resolve().then(() => process.nextTick(() => {"
      "  post('tick'); if (n === 2) parentPort.close(); })); })",
      "WebAssembly.instantiate(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0])).then((made) => "
      "post(Object.keys(made).sort()))",
      "post([threads.isMainThread, threads.threadId > 0, threads.workerData, require.main === module, this === "
      "exports])",
      "parentPort.once('message', (n) => post(n * 10))",
      "parentPort.on('message', function hear(n) { post(n); if (n === 2) parentPort.off('message', hear); })",
      "parentPort.on('message', (n) => { post(n); if (n === 3) parentPort.close(); })",
      "parentPort.on('message', (n) => { try { post(n); process.exit(n + 4); } finally { post('after the exit'); } })",
      "parentPort.on('message', (n) => { if (n === 2) throw new RangeError('two'); post(n); })",
      "Promise.reject(new TypeError('unhandled')); setTimeout(post, 600000, 'late')",
      "const p = Promise.reject(new Error('handled')); Promise.resolve().then(() => p.catch(() => post('caught')))",
      "process.exitCode = 3; setTimeout(() => {}, 600000).unref()",
      "let n = 0; const t = setInterval(() => { post(++n); if (n === 3) clearInterval(t); }); "
      "clearTimeout(setTimeout(post, 1, 'no'))",
      "setImmediate(() => { setTimeout(post, 1, 'timer'); clearImmediate(setImmediate(post, 'no')); queueMicrotask(() "
      "=> post('micro'));"
      "  Promise.resolve().then(() => process.nextTick(post, 'late tick')); process.nextTick(post, 'tick'); "
      "post('sync'); })",
      "(async () => { await new Promise((done) => setTimeout(done, 2)); post(Array.from(new Float64Array([1, "
      "2]).map(Math.sqrt))); })()",
      "process.env.N = 5; delete process.env.GONE; post([Object.entries(process.env).sort(), process.env.N, 'COLOUR' "
      "in process.env, process.env.NONE])",
      "post([require('./lib'), require('./data.json'), require('./data') === require('./data.json')])",
      "try { require('./absent'); } catch (error) { post(error.code); } try { post(() => {}); } catch (error) { "
      "post(error.name); }",
      "console.log('%s has %d%%', 'it', 5, [1, 'a', { b: { c: { d: 1 } } }], new Map([[1n, new Set()]]));"
      "console.log({ 'a-b': -0, f() {} }, new Uint8Array(2), null, undefined, [\"it's\"], new (class Point { x = 1 "
      "})()); console.log()",
  };
  for (const auto& script : scripts) {
    const auto file = folder.write("main.js",
                                   "const threads = require('node:worker_threads'), { parentPort } = threads;"
                                   "const post = (message) => parentPort.postMessage(message);\n" +
                                       script);
    const auto node = co_await exec_file("node", {fixture("run_worker.js"), file});
    EXPECT_EQ(co_await events_of(file), node.out) << script;
  }
}

SCRIPT_TEST(RandomValuesSurviveARoundTrip) {
  const auto worker = evaluating("parentPort.on('message', (message) => parentPort.postMessage(message))");
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const auto value = random_value(seed, Serialization::advanced, Buffer::Kind::uint8);
    worker.post(value);
    EXPECT_EQ(co_await worker.receive(), value) << "seed " << seed;
  }
  const Value awkward = Object{{"__proto__", Array{Value::hole(), -0.0}}, {"long", std::string(100'000, 'x') + "é"}};
  worker.post(awkward);
  EXPECT_EQ(co_await worker.receive(), awkward);
  const auto shared = Value::shared(Array{1});
  worker.post(Array{shared, shared});
  const auto echo = (co_await worker.receive()).value();
  EXPECT_TRUE(echo[0].identity() != nullptr && echo[0].identity() == echo[1].identity());
}

SCRIPT_TEST(TerminateStopsEndlessLoops) {
  for (const std::string loop :
       {"while (true) { try { for (;;); } catch {} }", "(function again() { Promise.resolve().then(again); })()"}) {
    const auto worker = evaluating("parentPort.postMessage(0); " + loop);
    co_await worker.receive();
    EXPECT_EQ(co_await worker.terminate(), 1);
  }
}

Task<ForeignError::Details> details_of(Worker<Value> worker) {
  try {
    co_await worker.wait();
  } catch (const ForeignError& error) {
    co_return error.details();
  }
  co_return ForeignError::Details();
}

SCRIPT_TEST(ErrorsCarryFileLineAndStack) {
  const TempFolder folder;
  const auto file = folder.write("fails.js", "function inner() {\n  null.x;\n}\ninner();\n");
  const auto thrown = co_await details_of(script_worker(file));
  EXPECT_EQ(std::tie(thrown.name, thrown.file, thrown.line), std::make_tuple("TypeError", file, 2));
  EXPECT_THAT(thrown.stack, HasSubstr("at inner (" + file + ":2:"));

  const auto syntax = co_await details_of(script_worker(folder.write("fails.js", "\n\nlet = = 1;")));
  EXPECT_EQ(std::tie(syntax.name, syntax.file, syntax.line), std::make_tuple("SyntaxError", file, 3));

  const auto module = co_await details_of(script_worker(folder.write("fails.js", "\nrequire('fs');")));
  EXPECT_THAT(module.message, HasSubstr("fork"));
  EXPECT_EQ(std::tie(module.file, module.line), std::make_tuple(file, 2));

  EXPECT_EQ((co_await details_of(script_worker(folder / "absent.js"))).code, "MODULE_NOT_FOUND");
  EXPECT_EQ((co_await details_of(evaluating("throw 'text'"))).message, "text");
  EXPECT_EQ((co_await details_of(evaluating("(function deep() { deep(); })()"))).name, "RangeError");
  EXPECT_THAT((co_await details_of(evaluating("const a = []; a.push(a); parentPort.postMessage(a)"))).message,
              HasSubstr("cycle"));
}

}  // namespace
}  // namespace brood::test
