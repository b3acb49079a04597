#include "csv_inputs.hpp"

#include <fmt/core.h>

#include <deque>

#include <brood/base/error.hpp>

#include "base/text.hpp"
#include "batch/command_template.hpp"
#include "core/blocking_call.hpp"
#include "csv/record_joiner.hpp"
#include "csv/table.hpp"

namespace brood::cli {
namespace {

using detail::Input;

/// For one thread at a time.
class RecordBatches {
 public:
  RecordBatches(const std::string& path, const csv::SearchOptions& options)
      : table(path, options),
        audit_(table.head, table.dialect, table.width(), 0, nullptr),
        joiner_(detail::Scanner(table.dialect, 0, table.has_known_quotes ? nullptr : &audit_), table.name(),
                table.lines_before) {}

  /// None at the end.
  std::deque<Input> read() {
    std::deque<Input> records;
    const detail::CellVisitor keep = [&](std::string_view text, std::span<const detail::Cell> cells) {
      for (const auto& cell : cells) add(text.substr(cell.record_begin, cell.record_end - cell.record_begin), records);
    };
    for (bool has_more = true; records.empty() && has_more;) {
      const auto piece = table.file.text().peek(1);
      has_more = !piece.empty();
      has_more ? void(joiner_.feed(piece, keep)) : joiner_.finish("\n", keep);
      table.file.text().skip(piece.size());
    }
    if (const auto& doubt = joiner_.findings().doubt)
      throw Error(std::errc::bad_message, "cannot read", table.name(),
                  fmt::format("line {} {}", doubt->line, doubt->advice));
    return records;
  }

  detail::Table table;

 private:
  void add(std::string_view record, std::deque<Input>& records) const {
    Input values;
    std::string room;
    for (bool more = true; more;)
      values.emplace_back(unquote(take_field(record, table.dialect, more), table.dialect, room));
    if (!std::ranges::all_of(values, [](const auto& value) { return detail::trim(value).empty(); }))
      records.push_back(std::move(values));
  }

  detail::QuoteAudit audit_;
  detail::RecordJoiner joiner_;
};

/// Not awk's program or a piece of JSON, which must stay text.
bool looks_like_name(std::string_view text) {
  const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0 || letter >= 0x80; };
  const auto is_inner = [&](unsigned char letter) {
    return is_letter(letter) || std::isdigit(letter) != 0 || letter == '_' || letter == '-';
  };
  return !text.empty() && is_letter(static_cast<unsigned char>(text.front())) && std::ranges::all_of(text, is_inner);
}

class CsvSource final : public detail::InputSource {
 public:
  CsvSource(const std::string& path, const csv::SearchOptions& options)
      : batches_(std::make_shared<RecordBatches>(path, options)) {
    columns.are_numbered = true;
    if (batches_->table.header() == nullptr) return;
    columns.count = batches_->table.width();
    columns.find = [this](std::string_view name) { return find_column(name); };
  }
  ~CsvSource() override { batches_->table.file.file().interrupt(); }

  Task<std::optional<Input>> next() override {
    if (records_.empty()) {
      auto reading = detail::call_blocking([batches = batches_] { return batches->read(); });
      records_ = co_await reading;
    }
    if (records_.empty()) co_return std::nullopt;
    auto record = std::move(records_.front());
    records_.pop_front();
    co_return record;
  }

  void tell_of_header() const {
    auto& table = batches_->table;
    if (table.header() == nullptr || (has_given_column_ && table.first_record == 1)) return;
    fmt::print(stderr, "brood: line {} of {} is taken for the header; if it is not, give --no-header or --skip\n",
               table.line_of(*table.header()), table.name());
  }

 private:
  std::optional<std::size_t> find_column(std::string_view name) {
    auto& table = batches_->table;
    const auto& names = table.header()->keys;
    const bool is_exact = std::ranges::find(names, name) != names.end();
    const bool is_spaced_name =
        name == detail::trim(name) && looks_like_name(detail::replace_all(name, " ", "_")) && table.columns().has(name);
    if (!is_exact && !is_spaced_name && (!looks_like_name(name) || name == "print")) return std::nullopt;
    has_given_column_ = true;
    return table.columns().require(name, 0);
  }

  std::shared_ptr<RecordBatches> batches_;
  std::deque<Input> records_;
  bool has_given_column_ = false;
};

}  // namespace

std::unique_ptr<detail::InputSource> records_of(const std::string& path, const csv::SearchOptions& options,
                                                const std::vector<std::string>& command) {
  auto source = std::make_unique<CsvSource>(path, options);
  // This finds out whether the command uses a name, which shows that the header is one.
  const detail::CommandTemplate trial(command, detail::CommandTemplate::Form::arguments, source->columns);
  source->tell_of_header();
  return source;
}

}  // namespace brood::cli
