#pragma once

#include "batch/place.hpp"

namespace brood::detail {

/// A command with places for an input.
class CommandTemplate {
 public:
  /// With `commands` there are no words, and each input is a script.
  enum class Form : std::uint8_t { arguments, script, commands };
  CommandTemplate(const std::vector<std::string>& words, Form form, const InputColumns& columns = {});

  /// The program and its arguments. Throws if the job lacks a column.
  [[nodiscard]] std::vector<std::string> fill(const JobValues& job) const;
  /// As one would type it.
  [[nodiscard]] std::string describe(const JobValues& job) const;

  [[nodiscard]] bool has_place(bool (*is_sought)(const Place&)) const;
  /// Whether every job runs the same program.
  [[nodiscard]] bool has_fixed_program() const { return form_ != Form::arguments || !words_.front().front().place; }

 private:
  /// Text, and then perhaps a place.
  struct Part {
    std::string text;
    std::optional<Place> place{};
    /// In a script: the quote that is open at the place, and whether quotes mean nothing there.
    std::string open_quote{};
    bool is_unquotable = false;
  };
  /// Its last part has no place, and all others have one.
  using Word = std::vector<Part>;

  static Word parse_word(std::string_view text, const InputColumns& columns);
  static Word parse_script(std::string_view script, const InputColumns& columns);
  std::string fill_script(const JobValues& job, const Function<std::string(std::string)>& spell) const;

  Form form_;
  /// A script is one.
  std::vector<Word> words_;
};

}  // namespace brood::detail
