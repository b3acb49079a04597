#include "app/config/env_file.hpp"
#include "app/config/shell_words.hpp"
#include "app/config/start_script.hpp"
#include "app/logs/line_marker.hpp"
#include "base/units.hpp"
#include "supervise/restart_policy.hpp"
#include "support.hpp"

namespace brood::test {
namespace {

using app::split_shell_words;
using detail::RestartPolicy;

TEST(RestartPolicy, ReplacesAtOnceThenWithGrowingCappedDelays) {
  RestartPolicy policy(1);
  policy.app_came_up();
  std::vector<Duration> delays(100);
  for (auto& delay : delays) delay = policy.after_death(0, {.uptime = 10ms}).value_or(-1s);
  EXPECT_THAT(std::span(delays).first(4), ElementsAre(0ms, 100ms, 200ms, 400ms));
  EXPECT_EQ(delays.back(), RestartPolicy::longest_delay);
  EXPECT_FALSE(policy.hopeless());
  EXPECT_EQ(policy.after_death(0, {.uptime = 2s, .was_ready = true}), 0ms);
  EXPECT_EQ(policy.after_death(0, {}), 0ms);
}

TEST(RestartPolicy, GivesUpOnlyWhenEverySlotHasAndNoneCameUp) {
  RestartPolicy policy(2);
  while (policy.after_death(0, {.uptime = 3s})) {
  }
  EXPECT_FALSE(policy.hopeless());
  EXPECT_EQ(policy.after_death(1, {.blocked = true}), std::nullopt);
  EXPECT_TRUE(policy.hopeless());
  policy.app_came_up();
  EXPECT_FALSE(policy.hopeless());
  EXPECT_NE(policy.after_death(1, {.blocked = true}), std::nullopt);
}

TEST(EnvFile, ReadsWhatPeopleWrite) {
  const auto env = app::parse_env_file(
      "\xEF\xBB\xBF# comment\r\n\r\nexport A = one two # why\r\nB=\"x\\ny # z\"\rC='a\r\nb' # two lines\nD=\nE=a=b",
      ".env");
  EXPECT_THAT(env.entries(), ElementsAre("A=one two", "B=x\ny # z", "C=a\nb", "D=", "E=a=b"));
  EXPECT_THAT(thrown_by([] { app::parse_env_file("A=1\nsecret\n", ".env"); }).what(), HasSubstr("line 2 is not"));
  EXPECT_THAT(thrown_by([] { app::parse_env_file("\n\nA='1", ".env"); }).what(), HasSubstr("line 3 opens a quote"));
}

TEST(EnvFile, GivesBackAnyQuotedValue) {
  check_property([] {
    const auto value = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("a #=\"`\\\n$")));
    RC_ASSERT(app::parse_env_file("A='" + value + "'\nB=2", "").entries() == Words({"A=" + value, "B=2"}));
  });
}

TEST(LineMarker, MarksTheSameLinesWhereverTheOutputIsCut) {
  check_property([] {
    const auto lines =
        *rc::gen::container<Words>(rc::gen::element<std::string>("", "a b", "{ a: 1 }", "[x] [y]", R"({"a":1})"));
    std::string text;
    std::string expected;
    for (const auto& line : lines) {
      text += line + "\n";
      expected += (line.starts_with("{\"") ? "" : "[0] ") + line + "\n";
    }
    app::LineMarker marker("[0] ");
    std::string marked;
    for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
      size = *rc::gen::inRange<std::size_t>(1, 20);
      marked += marker.feed(text.substr(at, size));
      RC_ASSERT(marked.empty() || marked.ends_with('\n'));
    }
    RC_ASSERT(marked + marker.finish() == expected);
  });
}

TEST(Units, ReadsDurationsAndSizes) {
  EXPECT_EQ(detail::parse_duration("300ms"), 300ms);
  EXPECT_EQ(detail::parse_duration("1.5m"), 90s);
  EXPECT_EQ(detail::parse_duration("0"), 0s);
  EXPECT_EQ(detail::parse_size("200M"), 200U << 20);
  EXPECT_EQ(detail::parse_size("1.5gb"), 3U << 29);
  for (const char* text : {"", "5", "s", "-1s", "1e3s", "infs", "5 s", "99999999999h"}) {
    EXPECT_THAT(thrown_by([&] { detail::parse_duration(text); }).what(), HasSubstr("like 300ms or 5s")) << text;
  }
  check_property(
      [](std::uint32_t count) { RC_ASSERT(detail::parse_duration(std::to_string(count) + "ms") == count * 1ms); });
}

TEST(ShellWords, AgreesWithTheShellOnWhateverItAccepts) {
  const auto env = Env().set("A", "one two").set("E", "");
  check_property([&] {
    const auto piece = rc::gen::element<std::string>("a", " ", "'", "\"", "\\", "$A", "${A}", "$E", "${E:-d}", "${U-u}",
                                                     "$U", "=", "#", "''");
    std::string command = "printf '[%s]' . ";
    for (const auto& each : *rc::gen::scale(0.1, rc::gen::container<Words>(piece))) command += each;
    Words words;
    try {
      words = split_shell_words(command, env);
    } catch (const Error&) {
      RC_DISCARD("refused");
    }
    std::string printed;
    for (const auto& word : std::span(words).subspan(2)) printed += "[" + word + "]";
    RC_ASSERT(printed == exec_sync(command, {.env = env}).out);
  });
}

app::StartCommand resolve(const TempFolder& package, const Value& scripts) {
  package.write("package.json", to_json(Object{{"name", "shop"}, {"scripts", scripts}}));
  return app::resolve_start_script(package.path, Env().set("PATH", "/usr/bin:/bin"));
}

TEST(StartScript, SeesThroughVariablesAndOtherScripts) {
  const TempFolder package;
  const auto start = resolve(package, Object{{"prestart", "tsc"},
                                             {"start", "A=1 cross-env B='x y' npm run serve -- --port ${PORT:-80}"},
                                             {"serve", "node -r dotenv/config src/app.js"}});
  EXPECT_THAT(start.words, ElementsAre("-r", "dotenv/config", "src/app.js", "--port", "80"));
  EXPECT_EQ(start.env.get("A"), "1");
  EXPECT_EQ(start.env.get("B"), "x y");
  EXPECT_EQ(start.package_name, "shop");
  EXPECT_THAT(start.build, HasSubstr("tsc"));
}

TEST(StartScript, FindsAPackagesOwnProgramsAndNpmsDefaults) {
  const TempFolder package;
  const auto program = package.write("node_modules/.bin/next", "#!/usr/bin/env node\n");
  EXPECT_THAT(resolve(package, Object{{"start", "next start"}}).words, ElementsAre(program, "start"));
  package.write("node_modules/.bin/next", "#!/bin/sh\nexec node \"$basedir/../next/bin\" \"$@\"\n");
  EXPECT_EQ(resolve(package, Object{{"start", "next start"}}).wrapper, program);
  EXPECT_THAT(resolve(package, Object{{"start", "tsx app.ts"}}).words, ElementsAre("--import", "tsx", "app.ts"));
  package.write("server.js", "");
  EXPECT_THAT(resolve(package, Object()).words, ElementsAre("server.js"));
}

TEST(StartScript, RefusesWhatWouldSwallowTheChannel) {
  const TempFolder package;
  const std::map<std::string, std::string> causes{{"node app.js | tee log", "'|' needs a shell"},
                                                  {"nodemon app.js", "as its own child"},
                                                  {"node --watch app.js", "as its own child"},
                                                  {"npm start", "in a circle"},
                                                  {"npm run absent", "does not have"},
                                                  {"absent start", "not in node_modules/.bin"},
                                                  {"sh run.sh", "not a Node program"},
                                                  {"A=1", "names no program"}};
  for (const auto& [script, cause] : causes) {
    const Value scripts = Object{{"start", script}};
    EXPECT_THAT(thrown_by([&] { resolve(package, scripts); }).what(), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace brood::test
