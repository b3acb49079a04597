#include "app/logs/app_log.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>

#include <brood/core/join.hpp>

#include "app/logs/line_marker.hpp"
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

AppLog::AppLog(const LogConfig& config, std::string label)
    : label_(label.empty() ? "" : std::move(label) + ":"),
      console_out_(std::make_shared<LogSink>(LogFile(STDOUT_FILENO))),
      console_err_(outputs_are_one() ? console_out_ : std::make_shared<LogSink>(LogFile(STDERR_FILENO))),
      out_(console_out_),
      err_(console_err_) {
  if (!config.out.empty()) err_ = out_ = std::make_shared<LogSink>(LogFile(config.out, config.max_size));
  if (!config.err.empty() && config.err != config.out)
    err_ = std::make_shared<LogSink>(LogFile(config.err, config.max_size));
}

void AppLog::follow(const std::shared_ptr<detail::WorkerLink>& worker) {
  worker->stderr_tail = std::make_shared<detail::StderrTail>();
  readers_.add(pass_on(worker, nullptr));
  readers_.add(pass_on(worker, worker->stderr_tail));
}

Task<> AppLog::pass_on(std::shared_ptr<detail::WorkerLink> worker, std::shared_ptr<detail::StderrTail> errors) {
  auto& stream = errors ? worker->process.err() : worker->process.out();
  auto& sink = errors ? *err_ : *out_;
  LineMarker marker(fmt::format("[{}{}] ", label_, worker->slot));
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
    if (!errors || !errors->is_private()) record(sink, lines);
    if (errors) errors->add(lines);
    if (!closing_) co_await sink.room();
  }
  if (errors) errors->end();
}

void AppLog::say(LogSink& sink, const Sink& console, std::string_view line) {
  const auto text = fmt::format("brood: {}\n", detail::without_password(std::string(line)));
  record(sink, text);
  if (&sink != console.get()) console->write(text);
}

void AppLog::record(LogSink& sink, const std::string& lines) {
  sink.write(lines);
  detail::keep_tail(recent_, lines, recent_size);
  appended.emit(lines);
}

Task<> AppLog::console_flushed() { co_await all(console_out_->flushed(), console_err_->flushed()); }

Task<> AppLog::close() {
  closing_ = true;
  co_await within(readers_.wait(), longest_wait_for_pipes);
  readers_.cancel();
  co_await all(out_->flushed(), err_->flushed());
  if (const auto count = dropped()) console_err_->write(fmt::format("brood: {} lines were dropped in all\n", count));
  co_await console_flushed();
}

std::string_view AppLog::recent(std::size_t lines) const noexcept {
  auto start = recent_.size();
  for (; lines > 0 && start > 0; --lines) start = start < 2 ? 0 : recent_.rfind('\n', start - 2) + 1;
  return std::string_view(recent_).substr(start);
}

std::uint64_t AppLog::dropped() const noexcept { return out_->dropped() + (err_ == out_ ? 0 : err_->dropped()); }

}  // namespace brood::app
