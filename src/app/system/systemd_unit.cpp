#include "app/system/systemd_unit.hpp"

#include <fmt/core.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/passwords.hpp"
#include "base/text.hpp"

namespace brood::app {
namespace {

namespace fs = std::filesystem;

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

/// As it was called if that is still there, since a link to it outlasts an upgrade, and its file may not.
std::string program_for_unit(const fs::path& cwd) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto called = (cwd / reinterpret_cast<const char*>(getauxval(AT_EXECFN))).lexically_normal();
  const bool is_descriptor = called.native().starts_with("/proc/") || called.native().starts_with("/dev/fd/");
  if (!is_descriptor && access(called.c_str(), X_OK) == 0) return called;
  constexpr std::string_view mark = " (deleted)";
  std::string file = fs::read_symlink("/proc/self/exe");
  if (file.ends_with(mark)) file.resize(file.size() - mark.size());
  if (access(file.c_str(), X_OK) == 0) return file;
  throw Error(std::errc::no_such_file_or_directory, "a unit cannot run", file,
              "it has been removed; start the app again with the brood that is installed");
}

/// Those of `brood` that start this one app in the foreground.
std::vector<std::string> arguments_for(const AppSource& source) {
  std::vector<std::string> words{"cluster"};
  if (!source.only.empty()) words.insert(words.end(), {"--only", source.only});
  if (!source.env_name.empty()) words.insert(words.end(), {"--env", source.env_name});
  words.insert(words.end(), source.option_words.begin(), source.option_words.end());
  if (source.path.starts_with('-')) words.emplace_back("--");
  words.push_back(source.path);
  words.insert(words.end(), source.args.begin(), source.args.end());
  return words;
}

std::vector<std::string> variables_for(const AppSource& source) {
  // systemd enters the folder and sets no PWD, which would leave the app no way to learn of a link in its path.
  std::vector<std::string> variables{"PWD=" + source.cwd.native()};
  for (const std::string name : {"PATH", "HOME", "NODE_ENV", "PORT", "NODE_CLUSTER_SCHED_POLICY", "BROOD_STORE"}) {
    if (const auto value = get_env(name)) variables.push_back(name + "=" + *value);
  }
  for (const std::string name : {"BROOD_HOME", "XDG_STATE_HOME"}) {
    const auto folder = get_env(name).value_or("");
    if (!folder.empty()) variables.push_back(name + "=" + fs::absolute(folder).native());
  }
  return variables;
}

}  // namespace

std::string systemd_unit(const AppConfig& app) {
  using std::chrono::seconds;
  const auto& source = *app.source;
  bool hides_password = false;
  const auto shown = [&](const std::string& text) {
    const auto safe = detail::without_password(text);
    hides_password |= safe != text;
    return unit_word(safe);
  };
  std::string words;
  std::string environment;
  for (const auto& argument : arguments_for(source)) words += " " + detail::replace_all(shown(argument), "$", "$$");
  for (const auto& variable : variables_for(source)) environment += fmt::format("Environment={}\n", shown(variable));
  if (hides_password)
    environment += "# Put the password back for ***, or better, set BROOD_STORE in an EnvironmentFile.\n";
  const auto& rules = app.rules;
  const auto with_margin = [](Duration time) { return (time + seconds(10)) / seconds(1); };
  return fmt::format(R"([Unit]
Description={0}
After=network.target
# An app that fails to start, as while its database is away, is tried again for ever.
StartLimitIntervalSec=0

[Service]
Type=notify
User={1}
WorkingDirectory={2}
# No other variable of your shell is kept, nor a size from `brood scale`: add --env-file and -w below.
{3}ExecStart={4}{5}
ExecReload={4} reload $MAINPID
# The stop signal goes to the supervisor alone, which lets requests finish.
KillMode=mixed
# A worker that is killed for lack of memory is replaced, and the others go on.
OOMPolicy=continue
TimeoutStartSec={6}
TimeoutStopSec={7}
Restart=on-failure
RestartSec=1

[Install]
WantedBy=multi-user.target
)",
                     unit_text(app.name), geteuid(), without_specifiers(source.cwd.native()), environment,
                     unit_word(program_for_unit(source.cwd)), words,
                     with_margin(rules.ready_timeout + rules.warm_up_timeout() + rules.min_uptime + rules.probation +
                                 rules.drain_timeout + rules.kill_timeout),
                     with_margin(rules.stop_delay + rules.drain_timeout + rules.kill_timeout));
}

}  // namespace brood::app
