#include <fmt/format.h>

#include <deque>
#include <map>
#include <set>

#include <brood/base/cores.hpp>
#include <brood/batch/each.hpp>
#include <brood/core/join.hpp>
#include <brood/io/file.hpp>

#include "base/descriptor_limit.hpp"
#include "batch/batch.hpp"
#include "batch/job_log.hpp"
#include "batch/job_runner.hpp"

namespace brood::batch {
namespace {

using detail::BatchJob;

/// Inputs are read this far ahead, so that the total of an ordinary list is soon known.
constexpr std::size_t most_queued = std::size_t{16} << 20;

detail::CommandTemplate::Form form_of(const EachOptions& options) {
  using Form = detail::CommandTemplate::Form;
  if (options.inputs_per_job == 0 || (options.commands && (options.inputs_per_job > 1 || !options.colsep.empty())))
    throw Error(std::errc::invalid_argument, "cannot run", "the jobs",
                "each needs an input, and a whole command can be neither split nor joined with another");
  if (options.commands) return Form::commands;
  return options.shell ? Form::script : Form::arguments;
}

/// One task reads the inputs, one for each running job takes them in turn, and one prints.
class Batch {
 public:
  Batch(const std::vector<std::string>& command, const detail::InputColumns& columns, const EachOptions& options)
      : options_(options), command_(command, form_of(options), columns), runner_(command_, options_) {
    if (options.resume && options.joblog.empty())
      throw Error(std::errc::invalid_argument, "cannot resume", "", "there is no job log");
    if (options.inputs_per_job > 1 && command_.has_place([](const detail::Place& place) { return place.column != 0; }))
      throw Error(std::errc::invalid_argument, "cannot run", "the jobs",
                  "with -n a job has several inputs, so write {} for all their columns");
    const bool is_numbered =
        command_.has_place([](const detail::Place& place) { return place.kind == detail::Place::Kind::number; });
    if (!options.joblog.empty()) log_.emplace(command, options, is_numbered);
    if (options_.jobs == 0) options_.jobs = available_parallelism();
    // Output that finds no descriptor to wait in is lost. A job takes up to seven, and a quarter are for finished ones.
    const auto descriptors = std::min(detail::descriptor_limit(), rlim_t{1} << 20U);
    options_.jobs = std::min(options_.jobs, static_cast<unsigned>(std::max<rlim_t>(descriptors / 12, 1)));
    most_unprinted_ = std::min(most_unprinted_, descriptors / 4 * detail::Spool::most_in_memory);
    if (options_.out == nullptr) options_.out = &(own_out_ = standard_output());
    if (options_.err == nullptr) options_.err = &(own_err_ = standard_error());
    if (options_.events == nullptr) options_.events = &unheard_;
  }

  Task<Tally> run(detail::InputSource& inputs) {
    const auto reading = read(inputs);
    while (!is_over() || !unprinted_.empty()) {
      const auto next = unprinted_.begin();
      // After a halt the gaps will never be filled.
      if (next == unprinted_.end() || (next->first != printed_ && !is_over())) {
        co_await changed_;
        continue;
      }
      auto job = std::move(unprinted_.extract(next).mapped());
      const auto weight = job.weight();
      co_await print(job);
      unprinted_weight_ -= weight;
      ++printed_;
      start_jobs();
    }
    if (failure_) std::rethrow_exception(failure_);
    co_return tally_;
  }

 private:
  [[nodiscard]] bool is_over() const { return running_ == 0 && (halted_ || (queue_.empty() && input_ended_)); }

  Task<> read(detail::InputSource& source) {
    try {
      for (bool has_more = true; has_more;) {
        std::vector<detail::Input> inputs;
        while (has_more && inputs.size() < options_.inputs_per_job) {
          auto input = co_await source.next();
          has_more = input.has_value();
          if (input) inputs.push_back(std::move(*input));
        }
        if (!inputs.empty()) enqueue(std::move(inputs));
        while (queued_weight_ > most_queued) co_await dequeued_;
      }
      tally_.has_read_all = true;
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
    input_ended_ = true;
    options_.events->progress.emit(tally_);
    changed_.notify_all();
  }

  void enqueue(std::vector<detail::Input> inputs) {
    BatchJob job{.report = {.number = ++tally_.inputs}};
    for (auto& input : inputs) {
      if (log_ && log_->done.take(input, job.report.number)) continue;
      job.report.input += fmt::format("{}{}", job.inputs.empty() ? "" : " ", fmt::join(input, " "));
      job.inputs.push_back(std::move(input));
    }
    if (job.inputs.empty()) {
      ++tally_.skipped;
      return;
    }
    queued_weight_ += job.weight();
    queue_.push_back(std::move(job));
    start_jobs();
  }

  [[nodiscard]] bool can_start() const { return !halted_ && !queue_.empty() && unprinted_weight_ <= most_unprinted_; }

  void start_jobs() {
    while (running_ < options_.jobs && can_start()) lanes_.add(run_lane());
  }

  Task<> run_lane() {
    ++running_;
    const auto slot = free_slots_.empty() ? running_ : free_slots_.extract(free_slots_.begin()).value();
    try {
      while (can_start()) {
        auto job = std::move(queue_.front());
        queue_.pop_front();
        queued_weight_ -= job.weight();
        job.turn = started_++;
        job.slot = slot;
        dequeued_.notify_all();
        co_await runner_.run(job);
        finish(std::move(job));
      }
    } catch (const Error&) {
      failure_ = std::current_exception();
      halted_ = true;
    }
    --running_;
    free_slots_.insert(slot);
    changed_.notify_all();
  }

  void finish(BatchJob job) {
    if (!job.report.failure.empty() && options_.halt != EachOptions::Halt::never) {
      halted_ = true;
      if (options_.halt == EachOptions::Halt::now) halting_ = set_timeout([this] { abandon_running_jobs(); }, {});
    }
    unprinted_weight_ += job.weight();
    const auto place = options_.keep_order ? job.turn : finished_++;
    unprinted_.emplace(place, std::move(job));
    changed_.notify_all();
  }

  void abandon_running_jobs() {
    lanes_.cancel();
    running_ = 0;
    changed_.notify_all();
  }

  Task<> print(BatchJob& job) {
    const auto tag = options_.tag ? job.report.input + "\t" : "";
    co_await pour(job.out, *options_.out, tag);
    co_await pour(job.err, *options_.err, tag);
    if (log_) log_->record(job.report, job.inputs);
    ++(job.report.failure.empty() ? tally_.succeeded : tally_.failed);
    options_.events->finished.emit(job.report);
    options_.events->progress.emit(tally_);
  }

  Task<> pour(detail::Spool& spool, Stream& to, std::string_view tag) const {
    std::string tagged;
    bool mid_line = false;
    for (auto piece = spool.take(); !piece.empty(); piece = spool.take()) {
      if (tag.empty()) co_await write(to, piece);
      for (std::string_view rest = piece; !tag.empty() && !rest.empty();) {
        const auto line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
        tagged.append(mid_line ? "" : tag).append(line);
        mid_line = !line.ends_with('\n');
        rest.remove_prefix(line.size());
        if (tagged.size() < Stream::high_water_mark) continue;
        co_await write(to, tagged);
        tagged.clear();
      }
    }
    if (mid_line) tagged += '\n';
    if (!tagged.empty()) co_await write(to, tagged);
  }

  Task<> write(Stream& to, std::string_view bytes) const {
    options_.events->printing.emit(bytes);
    to.write(bytes);
    return to.drained();
  }

  EachOptions options_;
  detail::CommandTemplate command_;
  detail::JobRunner runner_;
  std::optional<detail::JobLog> log_;
  Stream own_out_;
  Stream own_err_;
  EachEvents unheard_;
  Tally tally_;

  std::deque<BatchJob> queue_;
  std::size_t queued_weight_ = 0;
  /// By their place in the output.
  std::map<std::uint64_t, BatchJob> unprinted_;
  std::size_t unprinted_weight_ = 0;
  /// No job starts while finished ones that wait to be printed weigh more.
  std::size_t most_unprinted_ = std::size_t{16} << 20;
  std::uint64_t started_ = 0;
  std::uint64_t finished_ = 0;
  std::uint64_t printed_ = 0;
  unsigned running_ = 0;
  /// Those that have been used.
  std::set<unsigned> free_slots_;
  bool input_ended_ = false;
  bool halted_ = false;
  /// Thrown once the jobs that had begun have been printed.
  std::exception_ptr failure_;
  Condition changed_;
  Condition dequeued_;
  Timer halting_;
  TaskGroup lanes_;
};

}  // namespace

Task<Tally> each(Args command, Stream inputs, EachOptions options) {  // NOLINT(performance-unnecessary-value-param)
  return detail::run_batch(command.words(), detail::lines_of(std::move(inputs), options.null_separated), options);
}

}  // namespace brood::batch

brood::Task<brood::batch::Tally> brood::detail::run_batch(std::vector<std::string> command,
                                                          std::unique_ptr<InputSource> source,
                                                          batch::EachOptions options) {
  const auto inputs =
      options.colsep.empty() ? std::move(source) : split_into_columns(std::move(source), options.colsep);
  batch::Batch batch(command, inputs->columns, options);
  co_return co_await batch.run(*inputs);
}
