#include "app/system/systemd_unit.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "store/redis_url.hpp"

namespace brood::app {
namespace {

std::string without_specifiers(std::string_view text) { return detail::replace_all(text, "%", "%%"); }

/// For a setting that takes the rest of its line as it is. A backslash at the end would join the next line to it.
std::string unit_text(std::string_view text) { return without_specifiers(text) + (text.ends_with('\\') ? "\\" : ""); }

std::string unit_word(std::string_view text) {
  auto word = without_specifiers(text);
  if (!word.empty() && word.find_first_of(" \t\r\n\"'\\;") == std::string::npos) return word;
  for (const auto& [from, to] : {std::pair("\\", "\\\\"), {"\"", "\\\""}, {"\n", "\\n"}, {"\r", "\\r"}})
    word = detail::replace_all(word, from, to);
  return '"' + word + '"';
}

/// Those of `brood` that start this one app in the foreground.
std::vector<std::string> arguments_for(const AppSource& source) {
  std::vector<std::string> words{"cluster"};
  if (!source.only.empty() && std::ranges::count(source.option_words, "--only") == 0)
    words.insert(words.end(), {"--only", source.only});
  words.insert(words.end(), source.option_words.begin(), source.option_words.end());
  words.push_back(source.path);
  words.insert(words.end(), source.args.begin(), source.args.end());
  return words;
}

}  // namespace

std::string systemd_unit(const AppConfig& app) {
  using std::chrono::seconds;
  const auto program = unit_word(std::filesystem::read_symlink("/proc/self/exe").native());
  std::string words;
  std::string environment;
  for (const auto& argument : arguments_for(*app.source)) {
    const auto shown = detail::without_password(argument);
    if (shown != argument)
      environment = "# Put the password back for ***, or better, set BROOD_STORE in an EnvironmentFile.\n";
    words += " " + detail::replace_all(unit_word(shown), "$", "$$");
  }
  for (const std::string name : {"PATH", "HOME", "BROOD_HOME", "XDG_STATE_HOME", "NODE_ENV", "PORT"}) {
    if (const auto value = get_env(name))
      environment += fmt::format("Environment={}\n", unit_word(name + "=" + *value));
  }
  const auto& rules = app.rules;
  const auto with_margin = [](Duration time) { return (time + seconds(10)) / seconds(1); };
  return fmt::format(R"([Unit]
Description={0}
After=network.target

[Service]
Type=notify
User={1}
WorkingDirectory={2}
# No other variable of your shell is kept, nor a size from `brood scale`: add --env-file and -w below.
{3}ExecStart={4}{5}
ExecReload={4} reload $MAINPID
# The stop signal goes to the supervisor alone, which lets requests finish.
KillMode=mixed
TimeoutStartSec={6}
TimeoutStopSec={7}
Restart=on-failure

[Install]
WantedBy=multi-user.target
)",
                     unit_text(app.name), geteuid(), without_specifiers(app.source->cwd.native()), environment, program,
                     words,
                     with_margin(rules.ready_timeout + rules.min_uptime + rules.drain_timeout + rules.kill_timeout),
                     with_margin(rules.drain_timeout + rules.kill_timeout));
}

}  // namespace brood::app
