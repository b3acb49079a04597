#include "csv/suspicions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <brood/base/error.hpp>
#include <brood/value/json.hpp>

#include "base/wtf8.hpp"

namespace brood::detail {
namespace {

Error untrusted(const std::string& file, const std::string& cause) {
  return {std::errc::bad_message, "cannot be sure of the answer for", file, cause};
}

}  // namespace

void Suspicions::add_head(Table& table, std::size_t column, bool guessed_header) {
  const auto& rows = table.head.rows;
  for (const auto& row : std::span(rows).first(table.first_record)) {
    const bool is_header = &row == table.header();
    if (is_header && !is_utf8(row.text)) add_findings({.line_not_utf8 = table.line_of(row)}, table.name());
    // A title may be a record of another table, with the column in another place.
    for (std::size_t index = 0; guessed_header && index < row.keys.size(); ++index) {
      const auto& key = row.keys[index];
      const auto id = key.empty() || (is_header && index != column) ? IdSet::none : ids_->find(key, stable_hash(key));
      if (id == IdSet::none) continue;
      auto cause = fmt::format(
          "line {} has {}, but is taken for {}; if it is a record, give --no-header, or --skip with the number of "
          "lines above the header",
          table.line_of(row), to_json(key), is_header ? "the header" : "a title");
      passed_over_.push_back({{table.name(), std::move(cause)}, id});
    }
  }
  const auto records = std::span(rows).subspan(table.first_record);
  const auto wide = std::ranges::find_if(records, [&](const auto& row) { return row.width() > table.width(); });
  if (wide != records.end() && table.header() != nullptr && !wide_row_)
    wide_row_ = fmt::format("line {} of {} has more fields than the header; check --delimiter, --quote and --escape",
                            table.line_of(*wide), table.name());
}

void Suspicions::add_findings(const Findings& findings, const std::string& name) {
  if (const auto& doubt = findings.doubt; doubt && (!quotes_ || (doubt->hides_id && !quotes_hide_id_))) {
    quotes_ = {name, fmt::format("line {} {}", doubt->line, doubt->advice)};
    quotes_hide_id_ = doubt->hides_id;
  }
  if (findings.line_not_utf8 && !encoding_)
    encoding_ = {name,
                 fmt::format("line {} is not UTF-8; give --encoding, such as windows-1252", *findings.line_not_utf8)};
}

void Suspicions::judge(const std::vector<bool>& found, bool has_stopped_early, bool is_inverted) const {
  const bool misses_any = std::ranges::find(found, false) != found.end();
  if (quotes_ && (misses_any || is_inverted || (quotes_hide_id_ && !has_stopped_early)))
    throw untrusted(quotes_->file, quotes_->cause);
  for (const auto& each : passed_over_) {
    if (!found[each.id]) throw untrusted(each.file, each.cause);
  }
  judge_encodings(found);
  if (!passed_over_.empty()) notes_->push_back(fmt::format("in {}, {}", passed_over_[0].file, passed_over_[0].cause));
  if (quotes_) notes_->push_back(fmt::format("in {}, {}", quotes_->file, quotes_->cause));
  if (wide_row_ && misses_any) notes_->push_back(*wide_row_);
}

// Bytes match when both sides have one encoding, whichever that is.
void Suspicions::judge_encodings(const std::vector<bool>& found) const {
  for (std::uint32_t id = 0; id < found.size(); ++id) {
    if (found[id] || is_ascii((*ids_)[id]) || is_utf8((*ids_)[id]) != encoding_.has_value()) continue;
    if (encoding_) throw untrusted(encoding_->file, encoding_->cause);
    throw untrusted(to_json((*ids_)[id]), "that id is not UTF-8; give --ids-encoding, such as windows-1252");
  }
  if (encoding_) notes_->push_back(fmt::format("in {}, {}", encoding_->file, encoding_->cause));
}

}  // namespace brood::detail
