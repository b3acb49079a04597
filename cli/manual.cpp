// The man page and the shells' completions, both made from the commands' own definitions.

#include <fmt/format.h>

#include "commands.hpp"
#include "value/text.hpp"

namespace brood::cli {
namespace {

std::vector<const CLI::App*> commands_of(const CLI::App& brood) {
  return brood.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

std::vector<std::string> flags_of(const CLI::App& command) {
  std::vector<std::string> flags;
  for (const auto* option : command.get_options()) {
    for (const auto& name : option->get_lnames()) flags.push_back("--" + name);
  }
  return flags;
}

bool takes_app_name(const CLI::App& command) { return command.get_option_no_throw("NAME") != nullptr; }

constexpr std::string_view running_apps = R"(brood status 2>/dev/null | sed -n "s/^\([^ ]*\): .*/\1/p")";

/// Sets `offer` to the words for the command in `$verb`.
std::string shell_cases(const CLI::App& brood) {
  std::string cases = "  case $verb in\n";
  std::string names = "--help --version";
  for (const auto* command : commands_of(brood)) {
    names += " " + command->get_name();
    cases += fmt::format("    {}) offer=\"{}{}\" ;;\n", command->get_name(), fmt::join(flags_of(*command), " "),
                         takes_app_name(*command) ? fmt::format(" $({})", running_apps) : "");
  }
  return cases + fmt::format("    '') offer=\"{}\" ;;\n  esac\n", names);
}

std::string bash_completion(const CLI::App& brood) {
  return fmt::format(R"(_brood() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} verb='' offer=''
  ((COMP_CWORD > 1)) && verb=${{COMP_WORDS[1]}}
{}  mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$word" | if [[ $word == -* ]]; then cat; else grep -v '^-'; fi)
}}
complete -o default -F _brood brood
)",
                     shell_cases(brood));
}

std::string zsh_completion(const CLI::App& brood) {
  return fmt::format(R"(#compdef brood
  local verb='' offer=''
  ((CURRENT > 2)) && verb=$words[2]
{}  compadd -- ${{=offer}}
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
    if (takes_app_name(*command)) script += fmt::format("{} -f -a '({})'\n", start, running_apps);
    for (const auto* option : command->get_options()) {
      for (const auto& name : option->get_lnames())
        script += fmt::format("{} -l {} -d {}\n", start, name, quoted(option->get_description()));
    }
  }
  return script;
}

std::string roff(const std::string& text) {
  return "\\&" +
         detail::replace_all(detail::replace_all(detail::replace_all(text, "\\", "\\e"), "-", "\\-"), "\n", "\n\\&");
}

std::string man_page(const CLI::App& brood) {
  std::string page = ".TH BROOD 1 \"\" \"brood " BROOD_VERSION R"("
.SH NAME
brood \- run Node servers and other programs on every core
.SH SYNOPSIS
.B brood
.I COMMAND
.RI [ OPTIONS ]
.SH COMMANDS
)";
  for (const auto* command : commands_of(brood)) {
    page += fmt::format(".SS brood {}\n{}.\n.IP\n.EX\n{}\n.EE\n", command->get_name(), roff(command->get_description()),
                        roff(example_of(*command)));
    for (const auto* option :
         command->get_options([&](const CLI::Option* each) { return each != command->get_help_ptr(); })) {
      const auto name = option->get_name(true, option->nonpositional());
      page += fmt::format(".TP\n\\fB{}\\fR {}\n{}\n", roff(name.substr(0, name.find('{'))),
                          roff(option->get_type_name()), roff(option->get_description()));
    }
    if (!command->get_footer().empty()) page += ".PP\n" + roff(command->get_footer()) + "\n";
  }
  return page + R"(.SH ENVIRONMENT
.TP
.B BROOD_HOME
One folder for control sockets, logs and stores, instead of /tmp/brood\-UID and ~/.local/state/brood.
.TP
.B BROOD_STORE
The default for \-\-store.
.TP
.B NO_COLOR
Turns colour off.
.SH "EXIT STATUS"
0 for success, 1 for a failure and 2 for bad usage.
.SH "SEE ALSO"
The manual in /usr/share/doc/brood.
)";
}

}  // namespace

void add_manual_commands(CLI::App& brood) {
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
  brood.add_subcommand("man")->group("")->callback([&brood] { print(man_page(brood)); });
}

}  // namespace brood::cli
