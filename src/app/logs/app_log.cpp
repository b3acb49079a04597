#include "app/logs/app_log.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include <brood/core/join.hpp>

#include "app/logs/line_marker.hpp"
#include "app/logs/log_format.hpp"
#include "base/passwords.hpp"
#include "base/text.hpp"

namespace brood::app {
namespace {

constexpr std::size_t recent_size = std::size_t{64} << 10;
/// A dead worker's pipes end at once, unless a process that has left its group holds them.
constexpr Duration longest_wait_for_pipes = std::chrono::milliseconds(500);

bool outputs_are_one() {
  struct stat out{};
  struct stat err{};
  return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 && out.st_dev == err.st_dev &&
         out.st_ino == err.st_ino;
}

}  // namespace

AppLog::AppLog(LogConfig config, std::string label)
    : config_(std::move(config)),
      label_(label.empty() ? "" : std::move(label) + ":"),
      console_out_(std::make_shared<LogSink>(LogFile(STDOUT_FILENO))),
      console_err_(outputs_are_one() ? console_out_ : std::make_shared<LogSink>(LogFile(STDERR_FILENO))),
      out_(sink_at(config_.out, console_out_)),
      err_(sink_at(config_.err, config_.out.empty() || config_.keeps_err_apart ? console_err_ : out_)),
      combined_(sink_at(config_.combined, nullptr)),
      pid_files_(config_.pid_file) {
  pid_files_.failed.on([this](const Error& error) { warn(fmt::format("could not {}", error.what())); });
}

AppLog::Sink AppLog::sink_at(const std::string& path, const Sink& usual) {
  if (path.empty()) return usual;
  if (!files_.contains(path)) files_.emplace(path, std::make_shared<LogSink>(LogFile(path, config_.max_size)));
  return files_.at(path);
}

AppLog::Sink AppLog::sink_for_slot(const std::string& path, int slot, const Sink& usual) {
  try {
    return config_.per_slot ? sink_at(slot_file(path, ".log", slot), usual) : usual;
  } catch (const Error& error) {
    warn(error.what());
    return usual;
  }
}

void AppLog::follow(const std::shared_ptr<detail::WorkerLink>& worker) {
  worker->stderr_tail = std::make_shared<detail::StderrTail>();
  readers_.add(pass_on(worker, nullptr));
  readers_.add(pass_on(worker, worker->stderr_tail));
  if (!config_.pid_file.empty()) readers_.add(pid_files_.follow(worker));
}

Task<> AppLog::pass_on(std::shared_ptr<detail::WorkerLink> worker, std::shared_ptr<detail::StderrTail> errors) {
  auto& stream = errors ? worker->process.err() : worker->process.out();
  const int slot = worker->slot;
  const auto sink = errors ? sink_for_slot(config_.err, slot, err_) : sink_for_slot(config_.out, slot, out_);
  const auto combined = sink_for_slot(config_.combined, slot, combined_);
  LineMarker marker(config_.as_json ? "" : fmt::format("[{}{}] ", label_, slot));
  for (bool open = true; open;) {
    std::optional<std::string> bytes;
    try {
      bytes = co_await stream.read();
    } catch (const Error& error) {
      warn(fmt::format("worker {}: could not {}", worker->slot, error.what()));
    }
    open = bytes.has_value();
    const auto lines = open ? marker.feed(*bytes) : marker.finish();
    if (lines.empty()) continue;
    if (!errors || !errors->is_private())
      record(*sink, combined.get(), format_lines(config_, lines, errors ? "err" : "out", slot));
    if (errors) errors->add(lines);
    co_await sink->room();
    if (combined) co_await combined->room();
  }
  if (errors) errors->end();
}

void AppLog::say(LogSink& sink, const Sink& console, std::string_view line) {
  const auto text = format_own_line(config_, detail::without_password(std::string(line)));
  record(sink, combined_.get(), text);
  if (&sink != console.get()) console->write(text);
}

void AppLog::record(LogSink& sink, LogSink* combined, const std::string& lines) {
  sink.write(lines);
  if (combined != nullptr && combined != &sink) combined->write(lines);
  detail::keep_tail(recent_, lines, recent_size);
  appended.emit(lines);
}

Task<> AppLog::console_flushed() { co_await all(console_out_->flushed(), console_err_->flushed()); }

void AppLog::keep_every_line() {
  console_out_->keep_every_line();
  console_err_->keep_every_line();
}

Task<> AppLog::close(bool waits_for_reader) {
  const std::array consoles{console_out_, console_err_};
  for (const auto& console : consoles) console->stop_pacing();
  for (const auto& file : files_) file.second->stop_pacing();
  co_await within(readers_.wait(), longest_wait_for_pipes);
  // A starved supervisor may have spent that time waiting for a core. These turns read more than a pipe holds.
  for (int turn = 0; turn < 64 && !readers_.empty(); ++turn) co_await immediate();
  readers_.cancel();
  for (const auto& file : files_) {
    co_await file.second->flushed();
    file.second->give_up();
  }
  for (const auto& console : consoles) {
    const auto writing = waits_for_reader ? console->all_written() : console->flushed();
    co_await writing;
    console->give_up();
  }
  if (const auto count = dropped())
    console_err_->write(format_own_line(config_, fmt::format("{} lines were dropped in all", count)));
  co_await console_flushed();
}

std::string_view AppLog::recent(std::size_t lines) const noexcept { return detail::last_lines(recent_, lines); }

std::vector<std::string> AppLog::files() const {
  std::vector<std::string> paths;
  const auto combined = slot_file(config_.combined, ".log", 0);
  for (const auto& [path, sink] : files_) {
    if (combined.empty() || slot_file(path, ".log", 0) == combined) paths.push_back(path);
  }
  return paths;
}

std::uint64_t AppLog::dropped() const noexcept {
  std::uint64_t count = out_ == console_out_ ? out_->dropped() : 0;
  if (err_ == console_err_ && err_ != out_) count += err_->dropped();
  for (const auto& [path, sink] : files_) count += sink->dropped();
  return count;
}

}  // namespace brood::app
