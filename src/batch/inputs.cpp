#include "batch/inputs.hpp"

#include <regex.h>

#include <brood/base/error.hpp>
#include <brood/io/lines.hpp>

#include "base/text.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t longest_input = std::size_t{1} << 20;

class LineSource final : public InputSource {
 public:
  LineSource(Stream stream, bool null_separated)
      : stream_(std::move(stream)),
        lines_(stream_, longest_input, null_separated ? Lines::Ending::nul : Lines::Ending::line_break),
        may_have_mark_(!null_separated) {}

  Task<std::optional<Input>> next() override {
    while (auto line = co_await lines_.next()) {
      if (std::exchange(may_have_mark_, false)) line = without_byte_order_mark(*line);
      if (!line->empty()) co_return Input(1, std::string(*line));
    }
    co_return std::nullopt;
  }

 private:
  Stream stream_;
  Lines lines_;
  bool may_have_mark_;
};

class ProductSource final : public InputSource {
 public:
  explicit ProductSource(std::vector<std::vector<std::string>> lists)
      : lists_(std::move(lists)), indexes_(lists_.size()), is_over_(std::ranges::any_of(lists_, &Input::empty)) {
    columns = {lists_.size() > 1, lists_.size()};
  }

  Task<std::optional<Input>> next() override {
    if (is_over_) co_return std::nullopt;
    Input input;
    for (std::size_t list = 0; list < lists_.size(); ++list) input.push_back(lists_[list][indexes_[list]]);
    auto list = lists_.size();
    for (; list > 0 && ++indexes_[list - 1] == lists_[list - 1].size(); --list) indexes_[list - 1] = 0;
    is_over_ = list == 0;
    co_return input;
  }

 private:
  std::vector<std::vector<std::string>> lists_;
  std::vector<std::size_t> indexes_;
  bool is_over_;
};

/// POSIX would take most of Perl's escapes, and all of them inside brackets, for plain letters.
bool has_foreign_escape(std::string_view pattern) {
  const std::string_view known = pattern.find('[') == std::string_view::npos ? "sSwW" : "";
  for (auto at = pattern.find('\\'); at < pattern.size() - 1; at = pattern.find('\\', at + 2)) {
    const char letter = pattern[at + 1];
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 && known.find(letter) == std::string_view::npos)
      return true;
  }
  return false;
}

class ColumnSource final : public InputSource {
 public:
  ColumnSource(std::unique_ptr<InputSource> source, std::string_view separator) : source_(std::move(source)) {
    columns.are_numbered = true;
    auto pattern = replace_all(separator, "\\t", "\t");
    if (pattern.size() == 1) pattern = "[[." + pattern + ".]]";
    const bool is_pattern = !has_foreign_escape(pattern) && regcomp(&separator_, pattern.c_str(), REG_EXTENDED) == 0;
    if (is_pattern && regexec(&separator_, "", 0, nullptr, 0) != 0) return;
    if (is_pattern) regfree(&separator_);
    throw Error(std::errc::invalid_argument, "cannot split at", "'" + std::string(separator) + "'",
                "write one character, \\t, or a pattern as for grep -E that cannot be empty, such as '[[:space:],]+'");
  }
  ~ColumnSource() override { regfree(&separator_); }

  Task<std::optional<Input>> next() override {
    const auto whole = co_await source_->next();
    if (!whole) co_return std::nullopt;
    Input parts;
    for (std::string_view rest : *whole) {
      for (bool more = true; more;) {
        regmatch_t match{0, static_cast<regoff_t>(rest.size())};
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): `match` has the size.
        more = regexec(&separator_, rest.data(), 1, &match, REG_STARTEND) == 0 && match.rm_eo > 0;
        parts.emplace_back(trim(more ? rest.substr(0, static_cast<std::size_t>(match.rm_so)) : rest));
        if (more) rest.remove_prefix(static_cast<std::size_t>(match.rm_eo));
      }
    }
    co_return parts;
  }

 private:
  std::unique_ptr<InputSource> source_;
  regex_t separator_{};
};

}  // namespace

std::unique_ptr<InputSource> lines_of(Stream stream, bool null_separated) {
  return std::make_unique<LineSource>(std::move(stream), null_separated);
}

std::unique_ptr<InputSource> product_of(std::vector<std::vector<std::string>> lists) {
  return std::make_unique<ProductSource>(std::move(lists));
}

std::unique_ptr<InputSource> split_into_columns(std::unique_ptr<InputSource> source, std::string_view separator) {
  return std::make_unique<ColumnSource>(std::move(source), separator);
}

}  // namespace brood::detail
