#include <brood/value/json.hpp>

#include "app/config/date_format.hpp"
#include "app/config/package.hpp"
#include "app/config/shell_words.hpp"
#include "app/config/yaml.hpp"
#include "app/system/exact_json.hpp"
#include "support.hpp"

namespace brood::test {
namespace {

using Words = std::vector<std::string>;

rc::Gen<std::string> text_of_letters(const std::string& letters) {
  return rc::gen::container<std::string>(rc::gen::elementOf(letters));
}

TEST(ShellWords, SplitWhatWasJoined) {
  check_property([] {
    const auto words = *rc::gen::nonEmpty(rc::gen::container<Words>(text_of_letters("a $'\"\\;&#*\n=")));
    const auto line = app::join_shell_words(words);
    RC_ASSERT(app::split_shell_words(line, Env()) == words);
    RC_ASSERT(app::split_shell_steps(line + " && " + line).size() == 2U);
  });
}

TEST(Pm2Words, KeepAllButTheQuotesRoundThem) {
  check_property([] {
    const auto words = *rc::gen::container<Words>(
        rc::gen::map(text_of_letters("a $\\;&#*="), [](const std::string& text) { return text + "z"; }));
    std::string line;
    for (const auto& word : words) line += word.find(' ') == std::string::npos ? word + " " : "'" + word + "'  ";
    RC_ASSERT(app::split_pm2_words(line) == words);
  });
}

TEST(Npmrc, ReadsAValueHoweverItsLineIsLaidOut) {
  check_property([] {
    const auto value = *rc::gen::nonEmpty(text_of_letters("ab-=/1"));
    const std::string blank = *rc::gen::element("", " ", "\t");
    const std::string quote = *rc::gen::element("", "\"", "'");
    const std::string end = *rc::gen::element("\n", "\r\n");
    const auto text = "# one" + end + "//host/:_authToken=secret" + end + blank + "key" + blank + "=" + blank + quote +
                      value + "${A}" + quote + end;
    RC_ASSERT(
        (app::parse_npmrc(text, Env().set("A", "!")) == std::map<std::string, std::string>{{"key", value + "!"}}));
  });
}

TEST(Yaml, ReadsAnyJson) {
  check_property([](int number, bool flag) {
    const auto text = *text_of_letters("a1 :#-\"'\\\n&*");
    const Value value = Object{{"text", text}, {"list", Array{number, flag, nullptr, Object{{"a" + text, "1"}}}}};
    RC_ASSERT(to_json(app::parse_yaml(to_json(value), "a file")) == to_json(value));
  });
}

TEST(Yaml, FollowsAliasesButNotIntoABomb) {
  EXPECT_EQ(to_json(app::parse_yaml("a: &a {x: 1, y: no}\r\nb: {<<: *a, x: '2'}", "a file")["b"]["x"]), "\"2\"");
  std::string bomb = "k0: &k0 [1, 1]\n";
  for (int level = 1; level < 40; ++level) {
    const auto own = "k" + std::to_string(level);
    const auto last = "*k" + std::to_string(level - 1);
    bomb.append(own).append(": &").append(own).append(" [").append(last).append(", ").append(last).append("]\n");
  }
  EXPECT_THROW(app::parse_yaml(bomb, "a file"), Error);
  EXPECT_THROW(app::parse_yaml("&a [*a]", "a file"), Error);
}

TEST(DateFormat, AgreesWithStrftime) {
  check_property([](std::uint32_t seconds) {
    const std::time_t time = seconds;
    std::tm local{};
    (void)localtime_r(&time, &local);
    std::string expected(64, '\0');
    expected.resize(std::strftime(expected.data(), expected.size(), "%a %d %b %Y at %H:%M:%S %I%p %z", &local));
    RC_ASSERT(app::format_date("ddd DD MMM YYYY [at] HH:mm:ss hhA ZZ", std::chrono::system_clock::from_time_t(time)) ==
              expected);
  });
}

TEST(ExactJson, CarriesAnyBytes) {
  check_property([](const Words& words) {
    RC_ASSERT(app::unescape_bytes(from_json(to_json(app::escape_bytes(words)))).as<Words>() == words);
  });
}

}  // namespace
}  // namespace brood::test
