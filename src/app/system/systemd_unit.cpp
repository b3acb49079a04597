#include "app/system/systemd_unit.hpp"

#include <fmt/core.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <brood/io/file.hpp>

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

std::vector<std::string> folder_variables() {
  std::vector<std::string> variables;
  for (const std::string name : {"BROOD_HOME", "XDG_STATE_HOME"}) {
    const auto folder = get_env(name).value_or("");
    if (!folder.empty()) variables.push_back(name + "=" + fs::absolute(folder).native());
  }
  return variables;
}

/// Those that some target wants, of the system and of this user.
std::vector<fs::path> enabled_units() {
  const fs::path own = get_env("XDG_CONFIG_HOME").value_or(get_env("HOME").value_or("") + "/.config");
  std::vector<fs::path> units;
  std::error_code absent;
  for (const auto& top : {fs::path("/etc/systemd/system"), own / "systemd/user"}) {
    for (const auto& folder : fs::directory_iterator(top, absent)) {
      if (folder.path().extension() != ".wants") continue;
      for (const auto& unit : fs::directory_iterator(folder, absent)) units.push_back(unit.path());
    }
  }
  return units;
}

std::vector<std::string> variables_for(const AppSource& source) {
  // systemd enters the folder and sets no PWD, which would leave the app no way to learn of a link in its path.
  std::vector<std::string> variables{"PWD=" + source.cwd.native()};
  for (const std::string name : {"PATH", "HOME", "NODE_ENV", "PORT", "NODE_CLUSTER_SCHED_POLICY", "BROOD_STORE"}) {
    if (const auto value = get_env(name)) variables.push_back(name + "=" + *value);
  }
  std::ranges::copy(folder_variables(), std::back_inserter(variables));
  return variables;
}

}  // namespace

std::string installed_program(const fs::path& cwd) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto called = (cwd / reinterpret_cast<const char*>(getauxval(AT_EXECFN))).lexically_normal();
  const bool is_descriptor = called.native().starts_with("/proc/") || called.native().starts_with("/dev/fd/");
  if (!is_descriptor && access(called.c_str(), X_OK) == 0) return called;
  constexpr std::string_view mark = " (deleted)";
  std::string file = fs::read_symlink("/proc/self/exe");
  if (file.ends_with(mark)) file.resize(file.size() - mark.size());
  if (access(file.c_str(), X_OK) == 0) return file;
  throw Error(std::errc::no_such_file_or_directory, "cannot run", file,
              "it has been removed; use `brood upgrade` of the one that is installed");
}

std::string systemd_unit(const AppConfig& app) {
  using std::chrono::seconds;
  auto source = *app.source;
  source.detach = false;
  bool hides_password = false;
  const auto shown = [&](const std::string& text) {
    const auto safe = detail::without_password(text);
    hides_password |= safe != text;
    return unit_word(safe);
  };
  std::string words;
  std::string environment;
  for (const auto& argument : source.to_arguments()) words += " " + detail::replace_all(shown(argument), "$", "$$");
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
                     unit_word(installed_program(source.cwd)), words,
                     with_margin(rules.ready_timeout + rules.warm_up_timeout() + rules.min_uptime + rules.probation +
                                 rules.drain_timeout + rules.kill_timeout),
                     with_margin(rules.stop_delay + rules.drain_timeout + rules.kill_timeout));
}

std::string startup_unit() {
  std::string environment;
  if (const auto home = get_env("HOME")) environment = fmt::format("Environment={}\n", unit_word("HOME=" + *home));
  for (const auto& variable : folder_variables()) environment += fmt::format("Environment={}\n", unit_word(variable));
  return fmt::format(R"([Unit]
Description=The detached apps of Brood
Wants=network-online.target
After=network-online.target

[Service]
Type=oneshot
RemainAfterExit=yes
User={0}
# Each app gets the variables that it was started with.
{1}# The dash keeps the others running if one app fails.
ExecStart=-{2} resurrect
# This lets requests finish, and leaves the apps to the next boot.
ExecStop={2} shutdown
KillMode=mixed
OOMPolicy=continue

[Install]
WantedBy=multi-user.target
)",
                     geteuid(), environment, unit_word(installed_program(fs::current_path())));
}

bool has_enabled_unit(const std::string& name, const fs::path& cwd) {
  const std::array marks{fmt::format("\nDescription={}\n", unit_text(name)),
                         fmt::format("\nWorkingDirectory={}\n", without_specifiers(cwd.native())),
                         std::string(" reload $MAINPID\n")};
  return std::ranges::any_of(enabled_units(), [&](const fs::path& unit) {
    try {
      const auto text = read_file_sync(unit.native());
      return std::ranges::all_of(marks, [&](const std::string& mark) { return text.find(mark) != std::string::npos; });
    } catch (const Error&) {
      return false;
    }
  });
}

}  // namespace brood::app
