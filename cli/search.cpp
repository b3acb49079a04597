#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include <brood/core/loop.hpp>
#include <brood/core/signal.hpp>
#include <brood/csv/search.hpp>

#include "base/text.hpp"
#include "base/units.hpp"
#include "commands.hpp"
#include "console.hpp"
#include "dialect_options.hpp"
#include "progress_bar.hpp"
#include "whole_file.hpp"

namespace brood::cli {
namespace {

using Format = csv::SearchOptions::Format;

struct SearchArguments {
  std::vector<std::string> files;
  csv::Ids ids;
  std::string column;
  std::string encoding;
  csv::SearchOptions options;
  std::string output;
  std::string missing;
};

/// In a form that can be given as the ids again.
std::string list_of(const std::vector<std::string_view>& ids) {
  std::string list;
  for (const auto id : ids) {
    const bool needs_quotes = id.find_first_of(",;|\t\"\r\n") != std::string_view::npos;
    list.append(needs_quotes ? '"' + detail::replace_all(id, "\"", "\"\"") + '"' : std::string(id)) += '\n';
  }
  return list;
}

Task<std::uint64_t> search_with_progress(const csv::Search& search, const std::optional<WholeFile>& output) {
  ProgressBar bar("MB", [&] {
    const auto [bytes, total] = search.progress();
    return ProgressBar::Reading{static_cast<double>(bytes) / 1e6, static_cast<double>(total) / 1e6};
  });
  const bool shares_terminal = !output && isatty(STDOUT_FILENO) != 0;
  auto searching = search.run([&](std::string_view text) {
    if (shares_terminal) bar.hide();
    output ? output->write(text) : print(text);
    if (shares_terminal) bar.resume();
  });
  co_return co_await searching;
}

Task<bool> search_file(const SearchArguments& arguments) {
  for (const auto& file : arguments.files) {
    if (std::error_code absent; std::filesystem::equivalent(arguments.missing, file, absent))
      throw Error(std::errc::invalid_argument, "cannot list the missing ids in", file, "that is a file to search");
  }
  auto options = arguments.options;
  options.column = arguments.column;
  const csv::Search search(arguments.files, arguments.ids, options);
  auto print_new_notes = [&, printed = std::size_t{0}]() mutable {
    for (; printed < search.notes().size(); ++printed) fmt::print(stderr, "brood: {}\n", search.notes()[printed]);
  };
  print_new_notes();
  std::optional<WholeFile> output;
  std::optional<WholeFile> missing_list;
  const auto leave_no_draft = [&](int signal) {
    for (auto* file : {&output, &missing_list}) {
      if (*file) (*file)->discard();
    }
    die_of(signal);
  };
  std::vector<SignalHandler> handlers;
  std::ranges::transform(ending_signals(), std::back_inserter(handlers),
                         [&](int signal) { return on_signal(signal, leave_no_draft); });
  if (!arguments.output.empty()) output.emplace(arguments.output);
  if (!arguments.missing.empty()) missing_list.emplace(arguments.missing);

  const auto selected = co_await search_with_progress(search, output);
  print_new_notes();
  const auto count = options.format == Format::count ? fmt::format("{}\n", selected) : "";
  output ? output->write(count) : print(count);
  if (output) output->commit();
  const auto missing = search.missing();
  if (missing_list) {
    missing_list->write(list_of(missing));
    missing_list->commit();
  }
  if (search.id_count() == 0) fmt::print(stderr, "brood: {} holds no ids\n", arguments.ids.file);
  if (!missing.empty()) fmt::print(stderr, "brood: {} of {} ids not found\n", missing.size(), search.id_count());
  co_return selected > 0;
}

}  // namespace

void add_search_command(CLI::App& brood, ExitCodes& exit) {
  const auto arguments = std::make_shared<SearchArguments>();
  auto& options = arguments->options;
  auto& command = add_command(brood, "search", "Print the records of CSV files that have given ids",
                              "brood search orders.csv.gz --ids wanted.csv --column customer_id");
  command.footer("The exit code is 0 if a record was selected, 1 if none was, and 2 for an error.");
  add_words(command, "FILE", arguments->files, "One or more CSV files, perhaps in gzip or zstd; - is standard input")
      ->required();
  command.add_option("--ids", arguments->ids.file, "A list of ids, or a CSV whose header names the column")
      ->type_name("FILE");
  add_parsed(command, "--id", "VALUE", "One id; may be repeated",
             [arguments](const std::string& id) { arguments->ids.values.push_back(id); });
  command.add_option("-c,--column", arguments->column, "Where to look; numbers start at 1")->type_name("NAME|NUMBER");
  command.add_flag("-v,--invert", options.invert, "Select the records that do not match");
  command.add_flag("--first", options.first, "Stop once every id is found");
  auto* json = command.add_flag_callback(
      "--json", [&options] { options.format = Format::json; }, "Print each record as a JSON array");
  command
      .add_flag_callback(
          "--count", [&options] { options.format = Format::count; }, "Print only how many were selected")
      ->excludes(json);
  add_parsed(command, "-d,--delimiter", "CHARACTER",
             "FILE's separator (default: comma, semicolon, tab or bar, as found)",
             [&options](const std::string& text) { options.delimiter = parse_character(text); });
  add_dialect_options(command, options, arguments->encoding);
  command.add_option("--ids-encoding", arguments->ids.encoding, "The same for the file of ids")->type_name("NAME");
  add_parsed(command, "--threads", "N", "How many (default: one per usable core)",
             [&options](const std::string& text) { options.threads = detail::parse_count(text, 1); });
  command.add_option("-o,--output", arguments->output, "Write here, whole or not at all")->type_name("FILE");
  command.add_option("--missing", arguments->missing, "List the ids that were not found here")->type_name("FILE");
  command.callback([arguments, &exit] {
    if (arguments->ids.file.empty() && arguments->ids.values.empty()) throw CLI::RequiredError("--ids or --id");
    exit.on_error = 2;
    exit.code = run([&] { return search_file(*arguments); }) ? 0 : 1;
  });
}

}  // namespace brood::cli
