// The man page, made from the commands' own definitions.
#include <fmt/core.h>

#include "base/text.hpp"
#include "commands.hpp"
#include "console.hpp"

namespace brood::cli {
namespace {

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

void add_man_command(CLI::App& brood) {
  brood.add_subcommand("man")->group("")->callback([&brood] { print(man_page(brood)); });
}

}  // namespace brood::cli
