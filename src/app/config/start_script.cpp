#include "app/config/start_script.hpp"

#include <fmt/format.h>

#include <brood/base/error.hpp>

#include "app/config/launcher_advice.hpp"
#include "app/config/manager_call.hpp"
#include "app/config/one_of.hpp"
#include "app/config/script_kind.hpp"
#include "app/config/shell_words.hpp"
#include "process/program_path.hpp"
#include "process/shell_quoting.hpp"

namespace brood::app {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using detail::quoted_for_shell;

constexpr int most_indirections = 16;

/// Shell text that comes before the server, with where it runs.
struct EarlierStep {
  std::string text;
  fs::path folder;
  Env env;
};

/// Commands that take a shell from one set of variables to another.
std::string commands_to_change(const Env& from, const Env& to) {
  std::string commands;
  const auto name_of = [](const std::string& entry) { return entry.substr(0, entry.find('=')); };
  const auto matters = [](const std::string& name) {
    return is_assignment(name + "=") && name != "PWD" && name != "INIT_CWD" && !name.starts_with("npm_lifecycle_");
  };
  for (const auto& entry : from.entries()) {
    if (const auto name = name_of(entry); matters(name) && !to.get(name)) commands += fmt::format("unset {} && ", name);
  }
  for (const auto& entry : to.entries()) {
    if (const auto name = name_of(entry); matters(name) && to.get(name) != from.get(name))
      commands += fmt::format("export {}={} && ", name, quoted_for_shell(*to.get(name)));
  }
  return commands;
}

class Resolver {
 public:
  Resolver(const fs::path& folder, Env env) : first_folder_(folder) {
    result_.folder = folder;
    result_.env = std::move(env);
  }

  StartCommand resolve(const std::string& line) {
    Words words{"npm", "start"};
    if (!line.empty()) words = last_step_of(line);
    result_.line_has_steps = !earlier_.empty();
    for (int step = 0; unwrap(words); ++step) {
      if (step > most_indirections) refuse("its scripts call each other in a circle");
    }
    if (const auto advice = advise_on_launcher(words, Package::around(result_.folder))) refuse_launcher(*advice);
    const auto program = words.front();
    words.erase(words.begin());
    if (program != "node") locate(program, words);
    if (program == "node" && words.empty()) refuse("it names no script");
    result_.words = std::move(words);
    result_.env.set("PWD", result_.folder.native());
    result_.build = build_command();
    return std::move(result_);
  }

 private:
  [[noreturn]] void refuse(std::string_view cause, std::errc code = std::errc::invalid_argument) const {
    throw Error(code, "cannot run the start script of", first_folder_.string(),
                fmt::format("{}; name the server's file instead, as in `brood cluster server.js`", cause));
  }

  [[noreturn]] void refuse_launcher(const LauncherAdvice& advice) const {
    const auto cause = advice.launcher + " runs the app as its own child";
    if (advice.words.empty()) refuse(cause);
    Words steps;
    std::error_code gone;
    if (!equivalent(result_.folder, ".", gone)) steps.push_back("cd " + quoted_for_shell(result_.folder.native()));
    for (const auto& step : earlier_) steps.push_back(step.text);
    if (!advice.build.empty()) steps.push_back(advice.build);
    steps.push_back(assignments_ + "brood cluster " + join_shell_words(advice.words));
    throw Error(std::errc::invalid_argument, "cannot run the start script of", first_folder_.string(),
                fmt::format("{}; use `{}`", cause, fmt::join(steps, " && ")));
  }

  /// Makes any fault of `read` a refusal.
  template <class Read>
  auto refusing(std::string_view prefix, const Read& read) const -> decltype(read()) {
    try {
      return read();
    } catch (const Error& error) {
      refuse(fmt::format("{}{}", prefix, error.what()));
    }
  }

  [[nodiscard]] Words words_of(std::string_view command) const {
    return refusing("cannot ", [&] { return split_shell_words(detail::trim(command), result_.env); });
  }

  void assign(const std::string& assignment) {
    const auto name = assignment.substr(0, assignment.find('='));
    const auto value = assignment.substr(name.size() + 1);
    result_.env.set(name, value);
    assignments_ += fmt::format("{}={} ", name, quoted_for_shell(value));
  }

  /// Does what a step would do to its shell. False if it does something else.
  bool follow(std::string_view step) {
    const auto text = detail::trim(step);
    const auto first = text.substr(0, text.find_first_of(" \t"));
    if (is_one_of(first, {".", "source", "eval", "ulimit", "umask", "unset", "trap", "exec", "if", "for", "while",
                          "until", "case", "{"}))
      refuse(fmt::format("`{}` needs a shell", text));
    // Where a value has a blank in it, only the whole step tells `A='b c'` from `A=b c`.
    if (first != "cd" && first != "export" && !(is_assignment(first) && is_only_assignments(text))) return false;
    const auto words = words_of(text);
    if (first == "cd" && words.size() != 2) refuse(fmt::format("`{}` needs a shell", text));
    if (first == "cd") result_.folder = weakly_canonical(result_.folder / words[1]);
    for (const auto& word : words) {
      // Without `export`, only a variable that has been exported already reaches the server.
      if (is_assignment(word) && (first == "export" || result_.env.get(word.substr(0, word.find('='))))) assign(word);
      if (is_assignment(word) && !result_.env.get(word.substr(0, word.find('='))))
        refuse(fmt::format("`{}` needs a shell", text));
    }
    return true;
  }

  static bool is_only_assignments(std::string_view text) {
    return std::ranges::all_of(split_pm2_words(text), is_assignment);
  }

  /// Keeps all the others for the build.
  Words last_step_of(const std::string& line) {
    const auto steps = refusing("cannot ", [&] { return split_shell_steps(line); });
    const auto last_begins = static_cast<std::size_t>(steps.back().data() - line.data());
    const auto head = detail::trim(std::string_view(line).substr(0, last_begins));
    EarlierStep earlier{
        head.ends_with("&&") ? std::string(detail::trim(head.substr(0, head.size() - 2))) : std::string(head) + " true",
        result_.folder, result_.env};
    bool runs_something = false;
    for (const auto step : std::span(steps).first(steps.size() - 1)) runs_something |= !follow(step);
    if (runs_something) earlier_.push_back(std::move(earlier));
    return words_of(steps.back());
  }

  [[nodiscard]] std::string build_command() const {
    Words steps;
    for (const auto& [text, folder, env] : earlier_) {
      auto prefix = commands_to_change(result_.env, env);
      if (folder != result_.folder) prefix += fmt::format("cd {} && ", quoted_for_shell(folder.native()));
      // A line's end closes any comment.
      const auto alone = fmt::format("({}{})", text, text.find('#') == std::string::npos ? "" : "\n");
      if (prefix.empty()) steps.push_back(earlier_.size() == 1 ? text : alone);
      if (!prefix.empty()) steps.push_back(fmt::format("({}{})", prefix, alone));
    }
    return fmt::format("{}", fmt::join(steps, " && "));
  }

  /// What npm does without a start script, and then what Node would.
  [[nodiscard]] std::string default_start(const Package& package) const {
    if (exists(package.folder / "server.js")) return "node server.js";
    if (!package.manifest["main"].is<std::string>() && !exists(package.folder / "index.js"))
      refuse("there is none, nor a server.js, a \"main\" or an index.js");
    return "node .";
  }

  Words enter_script(const Package& package, const ManagerCall& call) {
    const auto& name = call.words.front();
    auto text = package.script(name);
    if (!text && name != "start")
      refuse(fmt::format("it calls the script \"{}\", which package.json does not have", name));
    if (!text) text = default_start(package);
    auto& env = result_.env;
    env.set("INIT_CWD", result_.folder.native()).set("PWD", package.folder.native());
    env.set("npm_lifecycle_event", name).set("npm_lifecycle_script", *text);
    result_.folder = package.folder;
    if (result_.package_name.empty() && package.manifest["name"].is<std::string>())
      result_.package_name = package.manifest["name"].get<std::string>();
    if (call.runs_pre_script && env.get("npm_config_ignore_scripts") != "true") {
      if (const auto before = package.script("pre" + name); before && !detail::trim(*before).empty())
        earlier_.push_back({*before, package.folder, env});
      if (package.script("post" + name))
        result_.caveats.push_back(fmt::format("the \"post{}\" script is not run", name));
    }
    return last_step_of(*text + " " + join_shell_words({call.words.begin() + 1, call.words.end()}));
  }

  Words enter_manager(const Words& words) {
    const auto call = refusing("", [&] { return parse_manager_call(words); });
    auto package = Package::around(weakly_canonical(result_.folder / call.folder));
    if (!call.workspace.empty()) package = refusing("", [&] { return package.workspace(call.workspace); });
    package.add_variables(result_.env, call.config);
    const auto& name = call.words.front();
    if (call.may_be_script && (!call.may_be_program || name == "start" || package.script(name)))
      return enter_script(package, call);
    if (!call.workspace.empty() || call.folder != ".") result_.folder = package.folder;
    return call.words;
  }

  /// Takes off one layer that stands before the real program. False if there is none.
  bool unwrap(Words& words) {
    for (; !words.empty() && is_assignment(words.front()); words.erase(words.begin())) assign(words.front());
    if (words.empty()) refuse("it names no program");
    const std::string first = fs::path(words.front()).filename();
    const auto second = words.size() > 1 ? words[1] : "";
    if (is_one_of(first, {"exec", "env", "cross-env"})) {
      words.erase(words.begin());
      return true;
    }
    if (first == "tsx" && !second.empty() && second != "watch") {
      words.front() = "node";
      words.insert(words.begin() + 1, {"--import", "tsx"});
      return false;
    }
    if (!is_package_manager(first) && (first != "node" || second != "--run")) return false;
    words = enter_manager(words);
    return true;
  }

  /// Finds a program of the package, and makes it Node's script.
  void locate(const std::string& program, Words& words) {
    for (const auto& candidate : detail::candidate_paths(program, detail::search_path_of(result_.env))) {
      const auto path = result_.folder / candidate;
      if (!fs::is_regular_file(path)) continue;
      const auto kind = script_kind(path);
      if (kind == ScriptKind::node) {
        words.insert(words.begin(), path.lexically_normal());
      } else if (kind == ScriptKind::node_wrapper || path.filename() == "node") {
        result_.wrapper = path;
      } else {
        refuse(program + " is not a Node program", std::errc::executable_format_error);
      }
      return;
    }
    refuse(program + " is not in node_modules/.bin or on PATH (are the packages installed?)");
  }

  fs::path first_folder_;
  StartCommand result_;
  std::vector<EarlierStep> earlier_;
  /// Those of the scripts, to go before a command that is advised.
  std::string assignments_;
};

}  // namespace

StartCommand resolve_start_script(const fs::path& folder, Env env, const std::string& line) {
  return Resolver(folder, std::move(env)).resolve(line);
}

}  // namespace brood::app
