#include "batch/job_log.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include <brood/io/file.hpp>
#include <brood/value/convert.hpp>
#include <brood/value/json.hpp>

#include "base/wtf8.hpp"
#include "io/blocking_io.hpp"

namespace brood::detail {
namespace {

constexpr int job_log_version = 2;

/// A file's name need not be UTF-8, which JSON would change.
Value exactly(std::string_view text) {
  if (is_utf8(text)) return text;
  const std::span bytes(reinterpret_cast<const unsigned char*>(text.data()), text.size());
  return Object{{"hex", fmt::format("{:02x}", fmt::join(bytes, ""))}};
}

Value logged(const Input& input) {
  Array columns;
  std::ranges::transform(input, std::back_inserter(columns), exactly);
  return columns.size() == 1 ? columns.front() : Value(columns);
}

Error cannot_resume(std::string_view name, std::string_view cause) {
  return {std::errc::invalid_argument, "cannot resume from", name, cause};
}

void check_first_line(const Value& line, const Value& command, std::string_view name) {
  if (line["format"] != command["format"]) throw cannot_resume(name, "it is not a job log");
  if (line["version"] != 1 && line["version"] != job_log_version) throw cannot_resume(name, "a newer Brood wrote it");
  if (line["command"] != command["command"] || line["shell"] != command["shell"]) {
    throw cannot_resume(name, fmt::format("it is the log of another command, {}{}",
                                          to_json(line["command"].is_nullish() ? nullptr : line["command"]),
                                          line["shell"] == true ? " in a shell" : ""));
  }
}

}  // namespace

DoneInputs::DoneInputs(std::string_view log, const Value& command, bool numbered, std::string_view name)
    : numbered_(numbered) {
  std::size_t line_number = 0;
  for (auto end = log.find('\n'); end != std::string_view::npos; log.remove_prefix(end + 1), end = log.find('\n')) {
    Value line;
    ++line_number;
    if (line_number > 1 && log.substr(0, end).find_first_not_of(" \r") == std::string_view::npos) continue;
    try {
      line = from_json(log.substr(0, end));
      if (line["ok"] == true) ++counts_[key_for(line["input"], line["number"].as<std::uint64_t>())];
    } catch (const Error&) {
      if (line_number > 1) throw cannot_resume(name, fmt::format("line {} is damaged", line_number));
    }
    if (line_number == 1) check_first_line(line, command, name);
  }
  if (line_number == 0 && !to_json(command).starts_with(log)) throw cannot_resume(name, "it is not a job log");
}

std::string DoneInputs::key_for(const Value& input, std::uint64_t number) const {
  return to_json(input) + (numbered_ ? std::to_string(number) : "");
}

bool DoneInputs::take(const Input& input, std::uint64_t number) {
  if (counts_.empty()) return false;
  const auto found = counts_.find(key_for(logged(input), number));
  if (found == counts_.end()) return false;
  if (--found->second == 0) counts_.erase(found);
  return true;
}

JobLog::JobLog(const std::vector<std::string>& command, const batch::EachOptions& options, bool numbered)
    : path_(options.joblog),
      file_(open(path_.c_str(), (options.dry_run ? O_RDONLY : O_RDWR | O_CREAT | O_APPEND) | O_CLOEXEC, 0666)) {
  if (!file_ && options.dry_run && errno == ENOENT) return;
  if (!file_) throw last_error("cannot open", path_);
  if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw Error(std::errc::device_or_resource_busy, "cannot use", path_, "another run is writing it");
  Array words;
  std::ranges::transform(command, std::back_inserter(words), exactly);
  const Value first_line =
      Object{{"format", "brood each"}, {"version", job_log_version}, {"command", words}, {"shell", options.shell}};
  const auto log = lseek(file_.get(), 0, SEEK_END) > 0 ? read_file_sync(path_) : "";
  if (!log.empty() && !options.resume)
    throw Error(std::errc::file_exists, "cannot start", path_, "it is not empty; resume from it, or remove it");
  done = DoneInputs(log, first_line, numbered, path_);
  if (options.dry_run) {
    file_.close();
    return;
  }
  const auto whole_lines = log.rfind('\n') + 1;
  if (whole_lines < log.size() && ftruncate(file_.get(), static_cast<off_t>(whole_lines)) != 0)
    throw last_error("write", path_);
  if (whole_lines == 0) write_all(file_.get(), to_json(first_line) + "\n", path_);
}

void JobLog::record(const batch::JobReport& report, const std::vector<Input>& inputs) const {
  if (!file_) return;
  std::string lines;
  for (const auto& input : inputs) {
    Object line{{"number", report.number},
                {"input", logged(input)},
                {"ok", report.failure.empty()},
                {"attempts", report.attempts},
                {"milliseconds", report.time / std::chrono::milliseconds(1)}};
    if (!report.failure.empty()) line["failure"] = report.failure;
    lines += to_json(std::move(line)) + "\n";
  }
  write_all(file_.get(), lines, path_);
}

}  // namespace brood::detail
