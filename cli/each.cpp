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
#include "commands.hpp"
#include "console.hpp"
#include "process/shell_quoting.hpp"
#include "progress_bar.hpp"

namespace brood::cli {
namespace {

using Halt = batch::EachOptions::Halt;

struct EachArguments {
  std::vector<std::string> command;
  std::string input = "-";
  std::string joblog;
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

Task<int> run_to_end(const EachArguments& arguments, batch::EachEvents& events) {
  auto options = arguments.options;
  options.joblog = arguments.joblog;
  options.events = &events;
  auto inputs = arguments.input == "-" ? standard_input() : open_file_sync(arguments.input);
  co_await batch::each(arguments.command, std::move(inputs), options);
  co_return 0;
}

Task<> run_jobs(const EachArguments& arguments, Outcome& outcome) {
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
  endings.push_back(run_to_end(arguments, events));
  outcome.signal = co_await race(std::move(endings));
  // A second Ctrl-C must not end this process before it has ended the jobs.
  if (outcome.signal != 0) (void)std::signal(outcome.signal, SIG_IGN);
}

void report_failures(const Outcome& outcome) {
  const auto& tally = outcome.tally;
  const auto finished = tally.succeeded + tally.failed;
  if (tally.failed > 0)
    fmt::print(stderr, "brood: {} of {} jobs failed:\n{}", tally.failed, finished, outcome.failures);
  if (finished + tally.skipped < tally.inputs || (tally.failed > 0 && !tally.has_read_all))
    fmt::print(stderr, "brood: stopped with inputs left\n");
}

}  // namespace

void add_each_command(CLI::App& brood, ExitCodes& exit) {
  const auto arguments = std::make_shared<EachArguments>();
  auto& options = arguments->options;
  auto& command = add_command(brood, "each", "Run a command for each line of input, several at a time",
                              "ls *.wav | brood each -j 4 -- ffmpeg -i {} {.}.mp3");
  command.footer(
      "{} is the line, {.} that without its extension, {/} its last part, {//} its folder, {/.} its last part\n"
      "without the extension, and {#} its number. With none of these, the line is appended.");
  command.positionals_at_end();
  add_words(command, "COMMAND", arguments->command, "The program and its arguments")->required();
  add_parsed(command, "-j,--jobs", "N", "How many at once (default: one per usable core)",
             [&options](const std::string& text) { options.jobs = detail::parse_count(text, 1, 65536); });
  command.add_option("--input", arguments->input, "Read the lines from here, not standard input")->type_name("FILE");
  command.add_flag("-0,--null", options.null_separated, "Inputs end with a NUL, as from find -print0");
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
    Outcome outcome;
    {
      const detail::ScopeExit even_after_an_error([&] { report_failures(outcome); });
      run([&] { return run_jobs(*arguments, outcome); });
    }
    if (outcome.signal != 0) die_of(outcome.signal);
    exit.code = outcome.tally.failed > 0 ? 1 : 0;
  });
}

}  // namespace brood::cli
