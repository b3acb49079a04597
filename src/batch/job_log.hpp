#pragma once

#include <unordered_map>

#include <brood/batch/each.hpp>

#include "batch/inputs.hpp"

namespace brood::detail {

/// The inputs that a job log shows to have succeeded. They are known by their text, so the list may since have
/// grown or been put in another order.
class DoneInputs {
 public:
  DoneInputs() = default;
  /// `command` is the first line that the log must have. `numbered` makes an input's number part of it.
  DoneInputs(std::string_view log, const Value& command, bool numbered, std::string_view name);

  /// Whether the input is done. Each success excuses one such input.
  bool take(const Input& input, std::uint64_t number);

 private:
  [[nodiscard]] std::string key_for(const Value& input, std::uint64_t number) const;

  std::unordered_map<std::string, std::size_t> counts_;
  bool numbered_ = false;
};

/// A line of JSON that names the command, then one for each input of a finished job. A job is added with one write, so
/// a kill can only cut the last short.
class JobLog {
 public:
  /// Without `resume` the file must be new or empty. With `dry_run` it is only read.
  JobLog(const std::vector<std::string>& command, const batch::EachOptions& options, bool numbered);

  void record(const batch::JobReport& report, const std::vector<Input>& inputs) const;

  DoneInputs done;

 private:
  std::string path_;
  Fd file_;
};

}  // namespace brood::detail
