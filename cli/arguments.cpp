#include "arguments.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.hpp"

namespace brood::cli {
namespace {

/// CLI11 sees nothing special in a value that begins with this. Each option takes it off again.
constexpr std::string_view value_mark = "\x1F";

void strip_value_marks(CLI::App& command) {
  const auto strip = [](std::string& value) {
    if (value.starts_with(value_mark)) value.erase(0, value_mark.size());
    return std::string();
  };
  for (auto* option : command.get_options()) option->transform(CLI::Validator(strip, ""));
  for (auto* inner : command.get_subcommands([](CLI::App*) { return true; })) strip_value_marks(*inner);
}

/// CLI11 has no getter for this setting.
struct PositionalsAtEnd : CLI::App {
  static bool of(const CLI::App& command) { return command.*&PositionalsAtEnd::positionals_at_end_; }
};

/// Tells values from the names of commands and options, by what the commands declare, and marks the values.
class ValueMarker {
 public:
  explicit ValueMarker(const CLI::App& brood) : command_(&brood) {}

  /// Nothing for the `--` that ends the options, which the marks make needless.
  std::optional<std::string> mark(std::string word) {
    if (std::exchange(is_value_due_, false)) return word.insert(0, value_mark);
    if (options_have_ended_ || !looks_like_option(word)) return mark_argument(std::move(word));
    if (word != "--") return word.starts_with("--") ? mark_long(std::move(word)) : mark_short(std::move(word));
    options_have_ended_ = true;
    return std::nullopt;
  }

 private:
  [[nodiscard]] bool looks_like_option(const std::string& word) const {
    if (word.size() < 2 || word[0] != '-') return false;
    const bool is_number = word[1] >= '0' && word[1] <= '9';
    return !is_number || command_->get_option_no_throw(word.substr(0, 2)) != nullptr;
  }

  [[nodiscard]] const CLI::Option& option_named(const std::string& name) const {
    if (const auto* option = command_->get_option_no_throw(name)) return *option;
    throw CLI::ValidationError("there is no option " + name);
  }

  std::string mark_argument(std::string word) {
    const auto chosen = command_->get_subcommands([&](const CLI::App* inner) { return inner->check_name(word); });
    if (!chosen.empty()) {
      command_ = chosen.front();
      return word;
    }
    if (command_->get_parent() == nullptr)
      throw CLI::ValidationError("there is no command " + word + "; an app is started with `brood cluster`");
    options_have_ended_ |= PositionalsAtEnd::of(*command_);
    return word.insert(0, value_mark);
  }

  std::string mark_long(std::string word) {
    const auto equals = word.find('=');
    const auto& option = option_named(word.substr(0, equals));
    if (equals != std::string::npos)
      return option.get_items_expected_max() > 0 ? word.insert(equals + 1, value_mark) : word;
    is_value_due_ = option.get_items_expected_min() > 0;
    return word;
  }

  /// Flags may be joined, and the last may have a value, as in `-dw4`.
  std::string mark_short(std::string word) {
    for (std::size_t at = 1; at < word.size(); ++at) {
      const auto& option = option_named({'-', word[at]});
      if (option.get_items_expected_max() == 0) continue;
      if (at + 1 < word.size()) return word.insert(at + 1, value_mark);
      is_value_due_ = option.get_items_expected_min() > 0;
    }
    return word;
  }

  const CLI::App* command_;
  bool is_value_due_ = false;
  bool options_have_ended_ = false;
};

}  // namespace

void parse_verbatim(CLI::App& brood, const std::vector<std::string>& words) {
  ValueMarker marker(brood);
  std::vector<std::string> marked;
  for (const auto& word : words) {
    if (auto kept = marker.mark(word)) marked.push_back(std::move(*kept));
  }
  std::ranges::reverse(marked);  // CLI11 reads from the back.
  strip_value_marks(brood);
  brood.parse(marked);
}

std::string message_of(const CLI::ParseError& error) {
  // No option has unmarked the words that none would take.
  const bool has_marks = dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr;
  return has_marks ? detail::replace_all(error.what(), value_mark, "") : error.what();
}

}  // namespace brood::cli
