#include "dialect_options.hpp"

#include "base/units.hpp"

namespace brood::cli {

char parse_character(const std::string& text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() == 1 || text == "\\\\") return text.front();
  throw Error(std::errc::invalid_argument, "cannot read", "'" + text + "'", "write one ASCII character, or tab");
}

std::vector<CLI::Option*> add_dialect_options(CLI::App& command, csv::SearchOptions& options, std::string& encoding) {
  return {command.add_flag("!--no-header", options.has_header, "The first line is a record"),
          add_parsed(command, "--skip", "N", "How many lines are above the header (default: as found)",
                     [&options](const std::string& text) { options.skip = detail::parse_count(text); }),
          add_parsed(
              command, "--quote", "CHARACTER|none", "What is around a field (default: \")",
              [&options](const std::string& text) { options.quote = text == "none" ? '\0' : parse_character(text); }),
          add_parsed(command, "--escape", "CHARACTER", "What makes the next character an ordinary one, such as \\",
                     [&options](const std::string& text) { options.escape = parse_character(text); }),
          add_parsed(command, "--encoding", "NAME", "Such as windows-1252 (default: UTF-8, or UTF-16 with its mark)",
                     [&options, &encoding](const std::string& text) { options.encoding = encoding = text; })};
}

}  // namespace brood::cli
