#include <fmt/core.h>
#include <unistd.h>

#include <brood/batch/each.hpp>
#include <brood/core/join.hpp>
#include <brood/core/loop.hpp>
#include <brood/core/signal.hpp>
#include <brood/io/file.hpp>

#include "base/descriptor_limit.hpp"
#include "base/passwords.hpp"
#include "base/scope_exit.hpp"
#include "base/units.hpp"
#include "batch/batch.hpp"
#include "batch/command_template.hpp"
#include "commands.hpp"
#include "console.hpp"
#include "csv_inputs.hpp"
#include "dialect_options.hpp"
#include "each_words.hpp"
#include "process/shell_quoting.hpp"
#include "progress_bar.hpp"

namespace brood::cli {
namespace {

using Halt = batch::EachOptions::Halt;

struct EachArguments {
  std::vector<std::string> words;
  std::string separator = ":::";
  std::string input;
  std::string joblog;
  std::string colsep;
  bool is_csv = false;
  csv::SearchOptions dialect;
  std::string encoding;
  batch::EachOptions options;
};

struct Outcome {
  batch::Tally tally;
  std::string failures;
  /// The one that interrupted it.
  int signal = 0;
};

Halt parse_halt(const std::string& text) {
  if (text == "now" || text == "soon") return text == "now" ? Halt::now : Halt::soon;
  throw Error(std::errc::invalid_argument, "cannot read", "'" + text + "'", "write now or soon");
}

std::unique_ptr<detail::InputSource> open_inputs(const EachArguments& arguments, const EachWords& words) {
  const auto refusal = [](std::string_view cause) {
    return Error(std::errc::invalid_argument, "cannot read", "the inputs", cause);
  };
  if (!words.lists.empty()) {
    if (!arguments.input.empty() || arguments.is_csv)
      throw refusal("they come from a file or follow " + arguments.separator +
                    ", not both; --arg-sep chooses another word for that");
    return detail::product_of(words.lists);
  }
  const auto path = arguments.input.empty() ? "-" : arguments.input;
  if (!arguments.is_csv)
    return detail::lines_of(path == "-" ? standard_input() : open_file_sync(path), arguments.options.null_separated);
  auto dialect = arguments.dialect;
  if (!arguments.colsep.empty()) dialect.delimiter = parse_character(arguments.colsep);
  return records_of(path, dialect, words.command);
}

Task<int> run_to_end(const EachArguments& arguments, const EachWords& words,
                     std::unique_ptr<detail::InputSource> inputs, batch::EachEvents& events) {
  auto options = arguments.options;
  options.joblog = arguments.joblog;
  if (!arguments.is_csv) options.colsep = arguments.colsep;
  options.events = &events;
  const auto running = detail::run_batch(words.command, std::move(inputs), options);
  co_await running;
  co_return 0;
}

/// Of text that GNU parallel would act on.
void warn_of_plain_text(const EachArguments& arguments, const EachWords& words, bool has_columns) {
  if (words.command.empty()) return;
  const detail::CommandTemplate trial(words.command, detail::CommandTemplate::Form::arguments, {.are_numbered = true});
  // Any other number is far more likely to be a pattern's, as in a{2}.
  const bool has_number = arguments.options.inputs_per_job > 1
                              ? trial.has_place([](const detail::Place& place) { return place.column != 0; })
                              : trial.has_place([](const detail::Place& place) { return place.column == 1; });
  if (!has_columns && arguments.colsep.empty() && has_number)
    fmt::print(stderr, "brood: {{1}} is only text without --colsep, --csv or a second list; the input is {{}}\n");
  const auto is_operator = [](const std::string& word) {
    return word == "|" || word == ">" || word == ">>" || word == "&&";
  };
  if (const auto found = std::ranges::find_if(words.command, is_operator);
      found != words.command.end() && !arguments.options.shell)
    fmt::print(stderr, "brood: {} is only an argument without --shell\n", *found);
}

Task<> run_jobs(const EachArguments& arguments, const EachWords& words, Outcome& outcome) {
  // Before signals are handled, since it may block.
  auto inputs = open_inputs(arguments, words);
  warn_of_plain_text(arguments, words, inputs->columns.are_numbered);
  const auto& tally = outcome.tally;
  ProgressBar bar("jobs", [&] {
    return ProgressBar::Reading{static_cast<double>(tally.succeeded + tally.failed),
                                tally.has_read_all ? static_cast<double>(tally.inputs - tally.skipped) : 0};
  });
  batch::EachEvents events;
  bool mid_line = false;
  events.printing.on([&, shares_terminal = isatty(STDOUT_FILENO) != 0](std::string_view bytes) {
    bar.hide();
    mid_line = shares_terminal && !bytes.ends_with('\n');
  });
  events.finished.on([&](const batch::JobReport& job) {
    if (!mid_line) bar.resume();
    if (!job.failure.empty())
      outcome.failures +=
          fmt::format("  {}: {}\n", detail::quoted_for_shell(detail::without_password(std::string(job.input))),
                      detail::without_password(std::string(job.failure)));
  });
  events.progress.on([&](const batch::Tally& now) { outcome.tally = now; });
  std::vector<Task<int>> endings;
  std::ranges::transform(ending_signals(), std::back_inserter(endings), next_signal);
  endings.push_back(run_to_end(arguments, words, std::move(inputs), events));
  outcome.signal = co_await race(std::move(endings));
  // A second Ctrl-C must not end this process before it has ended the jobs.
  if (outcome.signal != 0) (void)std::signal(outcome.signal, SIG_IGN);
}

/// For a command that GNU parallel would have given to a shell.
void advise_on_program(const EachArguments& arguments, const EachWords& words) {
  if (words.command.size() != 1) return;
  if (words.command.front() == "{}")
    fmt::print(stderr, "brood: each input was one word; to run each as a whole command, give --commands\n");
  if (words.command.front().find(' ') != std::string::npos && !arguments.options.shell)
    fmt::print(stderr, "brood: the command was one word; to run it as a script, give --shell\n");
}

void report_failures(const Outcome& outcome, const EachArguments& arguments, const EachWords& words) {
  const auto& tally = outcome.tally;
  const auto finished = tally.succeeded + tally.failed;
  if (tally.failed > 0)
    fmt::print(stderr, "brood: {} of {} jobs failed:\n{}", tally.failed, finished, outcome.failures);
  if (tally.succeeded == 0 && (tally.failed > 0 || std::uncaught_exceptions() > 0)) advise_on_program(arguments, words);
  if (finished + tally.skipped < tally.inputs || (tally.failed > 0 && !tally.has_read_all))
    fmt::print(stderr, "brood: stopped with inputs left\n");
}

void add_input_options(CLI::App& command, EachArguments& arguments) {
  auto& options = arguments.options;
  command.add_option("-a,--input", arguments.input, "Read the lines from here, not standard input")->type_name("FILE");
  auto* nul = command.add_flag("-0,--null", options.null_separated, "Inputs end with a NUL, as from find -print0");
  add_parsed(command, "-n,--max-args", "N", "Give each job up to N inputs",
             [&options](const std::string& text) { options.inputs_per_job = detail::parse_count(text, 1, 1'000'000); });
  auto* commands =
      command.add_flag("--commands", options.commands, "Each line is a whole command for sh; give no COMMAND");
  command.add_option("--arg-sep", arguments.separator, "The word that begins a list (default: :::)")->type_name("WORD");
  command.add_option("-C,--colsep", arguments.colsep, "Split each line into columns at this character or pattern")
      ->type_name("SEPARATOR");
  auto* csv = command.add_flag("--csv", arguments.is_csv, "The input is CSV with a header, read as search reads it");
  csv->excludes(nul)->excludes(commands);
  for (auto* option : add_dialect_options(command, arguments.dialect, arguments.encoding))
    option->needs(csv)->group("With --csv");

  // What people know from xargs and GNU parallel.
  const auto refuse = [&](const std::string& name, std::string_view accepted, std::string_view advice) {
    const auto check = [=](const std::string& text) {
      if (text != accepted) throw CLI::ParseError(fmt::format("cannot use {} {}: {}", name, text, advice), 2);
    };
    add_parsed(command, name, "TEXT", "", check)->group("");
  };
  refuse("-I", "{}", "the input's place is always {}");
  refuse("--header", "\n", "for columns by name, give --csv");
  refuse("-d", "\n", "for columns, give --colsep; for inputs that end with a NUL, -0");
  refuse("-L,-N", "1", "for several inputs at once, give -n");
}

}  // namespace

void add_each_command(CLI::App& brood, ExitCodes& exit) {
  const auto arguments = std::make_shared<EachArguments>();
  auto& options = arguments->options;
  auto& command = add_command(brood, "each", "Run a command for each line of input, several at a time",
                              "ls *.wav | brood each -j 4 -- ffmpeg -i {} {.}.mp3");
  command.footer(
      "{} is the line, {.} that without its extension, {/} its last part, {//} its folder, {/.} its last part\n"
      "without the extension, {#} its number and {%} its slot. With none of these, the line is appended.\n"
      "With --colsep, --csv or several ::: lists, {1} and {2} are its columns; with --csv, so is {name}.");
  command.positionals_at_end();
  add_words(command, "COMMAND", arguments->words, "The program and its arguments; ::: begins a list of inputs");
  add_parsed(command, "-j,-P,--jobs", "N", "How many at once (default: one per usable core)",
             [&options](const std::string& text) { options.jobs = detail::parse_count(text, 1, 65536); });
  add_input_options(command, *arguments);
  command.add_flag("--shell", options.shell, "COMMAND is a script for sh; a line is still one word");
  command.add_flag("-k,--keep-order", options.keep_order, "Print in the order of the input");
  command.add_flag("--tag", options.tag, "Begin each line of output with its input");
  add_parsed(command, "--timeout", "TIME", "End a job, and all that it started, after this long",
             [&options](const std::string& text) { options.timeout = detail::parse_duration(text); });
  add_parsed(command, "--retries", "N", "Try a failed job up to N more times",
             [&options](const std::string& text) { options.retries = static_cast<int>(detail::parse_count(text)); });
  add_parsed(command, "--halt", "now|soon", "After a failure start no more; now also ends those that run",
             [&options](const std::string& text) { options.halt = parse_halt(text); });
  command.add_flag("--dry-run", options.dry_run, "Print the commands instead");
  auto* joblog = command.add_option("--joblog", arguments->joblog, "Record each finished job here")->type_name("FILE");
  command.add_flag("--resume", options.resume, "Run only what the job log does not show as done")->needs(joblog);
  command.callback([arguments, &exit] {
    if (arguments->options.jobs > detail::descriptor_limit() / 8) detail::allow_all_descriptors();
    const EachWords words(arguments->words, arguments->separator);
    Outcome outcome;
    {
      const detail::ScopeExit even_after_an_error([&] { report_failures(outcome, *arguments, words); });
      run([&] { return run_jobs(*arguments, words, outcome); });
    }
    if (outcome.signal != 0) die_of(outcome.signal);
    exit.code = outcome.tally.failed > 0 ? 1 : 0;
  });
}

}  // namespace brood::cli
