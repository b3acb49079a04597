// The shells' completions, made from the commands' own definitions.

#include <fmt/format.h>

#include <brood/core/loop.hpp>

#include "app/machine/known_apps.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "console.hpp"

namespace brood::cli {
namespace {

std::vector<std::string> flags_of(const CLI::App& command) {
  std::vector<std::string> flags;
  for (const auto* option : command.get_options()) {
    for (const auto& name : option->get_lnames()) flags.push_back("--" + name);
  }
  return flags;
}

bool takes_app_name(const CLI::App& command) { return command.get_option_no_throw("NAME") != nullptr; }

constexpr std::string_view known_apps = "brood app-names 2>/dev/null";

Task<> print_app_names() {
  auto known = co_await app::KnownApps::list();
  for (const auto* app : known.all(app::KnownApps::is_any)) print(app->name + "\n");
}

/// Sets `offer` to the words for the command in `$verb`, and `apps` to the lines of apps' names if it takes one.
std::string shell_cases(const CLI::App& brood) {
  std::string cases = "  case $verb in\n";
  std::string names = "--help --version";
  for (const auto* command : commands_of(brood)) {
    names += " " + command->get_name();
    cases += fmt::format("    {}) offer=\"{}\"{} ;;\n", command->get_name(), fmt::join(flags_of(*command), " "),
                         takes_app_name(*command) ? fmt::format(" apps=$({})", known_apps) : "");
  }
  return cases + fmt::format("    '') offer=\"{}\" ;;\n  esac\n", names);
}

// Names stay out of `compgen -W`, which would expand them.
std::string bash_completion(const CLI::App& brood) {
  return fmt::format(R"bash(_brood() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} verb='' offer='' apps='' name escaped
  ((COMP_CWORD > 1)) && verb=${{COMP_WORDS[1]}}
{}  mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$word" | if [[ $word == -* ]]; then cat; else grep -v '^-'; fi)
  [[ -z $apps ]] || while IFS= read -r name && IFS= read -r escaped; do
    if [[ $word == [\"\']* ]]; then
      [[ $name == "${{word:1}}"* ]] && COMPREPLY+=("$name")
    elif [[ $escaped == "$word"* ]]; then
      COMPREPLY+=("$escaped")
    fi
  done < <(LC_ALL=C sed 'p; s/[] !"#$&'\''()*;<>?[\`{{|}}~]/\\&/g' <<<"$apps")
}}
complete -o default -F _brood brood
)bash",
                     shell_cases(brood));
}

std::string zsh_completion(const CLI::App& brood) {
  return fmt::format(R"(#compdef brood
  local verb='' offer='' apps=''
  ((CURRENT > 2)) && verb=$words[2]
{}  compadd -- ${{=offer}} ${{(f)apps}}
  [[ -z $verb ]] || _files
)",
                     shell_cases(brood));
}

std::string fish_completion(const CLI::App& brood) {
  const auto quoted = [](const std::string& text) { return "'" + detail::replace_all(text, "'", "\\'") + "'"; };
  std::string script;
  for (const auto* command : commands_of(brood)) {
    script += fmt::format("complete -c brood -f -n __fish_use_subcommand -a {} -d {}\n", command->get_name(),
                          quoted(command->get_description()));
    const auto start = fmt::format("complete -c brood -n '__fish_seen_subcommand_from {}'", command->get_name());
    if (takes_app_name(*command)) script += fmt::format("{} -f -a '({})'\n", start, known_apps);
    for (const auto* option : command->get_options()) {
      for (const auto& name : option->get_lnames())
        script += fmt::format("{} -l {} -d {}\n", start, name, quoted(option->get_description()));
    }
  }
  return script;
}

}  // namespace

void add_completion_command(CLI::App& brood) {
  brood.add_subcommand("app-names")->group("")->callback([] { run(print_app_names); });
  auto& completion =
      add_command(brood, "completion", "Print a shell's completion script", "source <(brood completion bash)");
  const auto* shell = completion.add_option("SHELL", "bash, zsh or fish")
                          ->required()
                          ->check(CLI::IsMember({"bash", "zsh", "fish"}).description(""))
                          ->type_name("");
  completion.callback([&brood, &completion, shell, summary = completion.get_description()] {
    completion.description(summary);
    const auto name = shell->as<std::string>();
    const auto other = name == "zsh" ? zsh_completion : fish_completion;
    print((name == "bash" ? bash_completion : other)(brood));
  });
}

}  // namespace brood::cli
