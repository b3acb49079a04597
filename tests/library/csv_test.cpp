#include <set>

#include <brood/csv/search.hpp>

#include "csv/scanner.hpp"
#include "support.hpp"

namespace brood::test {
namespace {

struct PlainRecord {
  std::string text;
  Words fields{""};
};

/// The grammar, one byte at a time. Nothing if a quote is never closed.
std::optional<std::vector<PlainRecord>> read_plainly(const std::string& text) {
  enum class State : std::uint8_t { field_start, bare, quoted, closed } state = State::field_start;
  std::vector<PlainRecord> records(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    auto& record = records.back();
    record.text += letter;
    if (state == State::quoted) {
      letter == '"' ? void(state = State::closed) : record.fields.back().push_back(letter);
    } else if (letter == '"' && state != State::bare) {
      if (std::exchange(state, State::quoted) == State::closed) record.fields.back() += letter;
    } else if (letter == ',') {
      record.fields.emplace_back();
      state = State::field_start;
    } else if (letter == '\r' || letter == '\n') {
      if (text.substr(at, 2) == "\r\n") record.text += text[++at];
      records.emplace_back();
      state = State::field_start;
    } else {
      record.fields.back() += letter;
      state = State::bare;
    }
  }
  if (state == State::quoted) return std::nullopt;
  records.back().text += '\n';
  std::erase_if(records,
                [](const auto& record) { return record.text.find_first_not_of(", \r\n") == std::string::npos; });
  return records;
}

std::string awkward_file() {
  const auto field =
      rc::gen::element<std::string>("1", "2", "01", " 1 ", "\"1\"", "\" 2\"", "", "\"\"", "5\"x", R"(a""b")",
                                    R"("a"b"c)", "\"1,2\"", R"("""1""")", "\"\n1,1,1\n\"", "\"\r\n\"\"1\"\",2\r\"",
                                    "\",\"", "\"\n\"", std::string(70, 'w'), "\"" + std::string(70, '\n') + "\"");
  std::string text = "a,b,c\n";
  for (int fields = *rc::gen::inRange(0, 200); fields > 0; --fields)
    text += *field + *rc::gen::element<std::string>(",", ",", ",", ",", "\n", "\r\n", "\r", "\n\n");
  return text + *field;
}

std::string found_by(const csv::Search& search) {
  std::string found;
  search.run_sync([&](std::string_view text) { found += text; });
  return found;
}

TEST(CsvSearch, AgreesWithAPlainSerialReader) {
  const TempFolder folder;
  check_property([&] {
    const auto text = awkward_file();
    const auto column = *rc::gen::inRange<std::size_t>(0, 3);
    const bool invert = *rc::gen::arbitrary<bool>();
    const bool first = !invert && *rc::gen::arbitrary<bool>();
    const Words ids{"1", "1,2", "5\"x", "\"1\""};
    std::set<std::string> unfound(ids.begin(), ids.end());
    std::string expected = "a,b,c\n";
    const auto records = read_plainly(text.substr(expected.size())).value();
    for (auto record : records) {  // NOLINT(performance-for-range-copy)
      record.fields.resize(3);
      auto& key = record.fields[column];
      key.erase(key.find_last_not_of(' ') + 1).erase(0, key.find_first_not_of(' '));
      if ((std::ranges::count(ids, key) > 0) != invert) expected += record.text;
      unfound.erase(key);
      if (first && unfound.empty()) break;
    }
    const auto path = folder.write("file.csv", text);
    for (const std::size_t chunk_size :
         {*rc::gen::inRange<std::size_t>(4, 20), *rc::gen::inRange<std::size_t>(20, 300), text.size()}) {
      const csv::Search search(path, {.values = ids},
                               {.column = std::string(1, "abc"[column]),
                                .delimiter = ',',
                                .invert = invert,
                                .first = first,
                                .threads = *rc::gen::inRange(1U, 5U),
                                .chunk_size = chunk_size,
                                .quote = '"',
                                .skip = 0});
      RC_ASSERT(found_by(search) == expected);
      const auto missing = search.missing();
      RC_ASSERT(std::set<std::string>(missing.begin(), missing.end()) == unfound);
    }
  });
}

/// As a program that exports tables would write it.
std::string written_field(const std::string& value, detail::Dialect dialect) {
  const bool may_be_bare =
      dialect.escape != 0 ||
      (value.find_first_of({dialect.delimiter, '\r', '\n'}) == std::string::npos && !value.starts_with(dialect.quote));
  const bool is_quoted = dialect.quote != 0 && (!may_be_bare || *rc::gen::arbitrary<bool>());
  std::string text;
  for (const char letter : value) {
    const bool is_special = letter == dialect.quote || letter == dialect.escape ||
                            (!is_quoted && (letter == dialect.delimiter || detail::is_line_break(letter)));
    if (dialect.escape != 0 && is_special) text += dialect.escape;
    if (dialect.escape == 0 && is_quoted && letter == dialect.quote) text += letter;
    text += letter;
  }
  return is_quoted ? dialect.quote + text + dialect.quote : text;
}

struct WrittenTable {
  detail::Dialect dialect{*rc::gen::element(',', '\t', ';'), *rc::gen::element('"', '"', '\'', '\0'),
                          *rc::gen::element('\0', '\\')};
  std::string text;
  std::string id;
  /// The header and the records that have the id in their second column.
  std::string json;

  WrittenTable() {
    std::string letters = "ab1\"\"''\\\\,\t;\n\r";
    if (dialect.quote == 0 && dialect.escape == 0)
      std::erase_if(letters, [&](char letter) { return letter == dialect.delimiter || detail::is_line_break(letter); });
    const auto any_text = rc::gen::scale(0.1, rc::gen::container<std::string>(rc::gen::elementOf(letters)));
    const auto ending = *rc::gen::element<std::string>("\n", "\r\n");
    id = *any_text + "x";
    id.erase(0, id.find_first_not_of('\t'));
    const auto add = [&](const Words& row) {
      for (const auto& value : row) text += written_field(value, dialect) + dialect.delimiter;
      text.replace(text.size() - 1, 1, ending);
      if (json.empty() || row[1] == id) json += to_json(Array(row.begin(), row.end())) + "\n";
    };
    add({"a", "b", "c"});
    for (int rows = *rc::gen::inRange(0, 60); rows > 0; --rows)
      add({*any_text + std::string(*rc::gen::element(0U, 0U, 130U), 'w'),
           *rc::gen::arbitrary<bool>() ? id : *any_text + "y", *any_text});
  }
};

TEST(CsvSearch, ReadsWhatAnIndependentWriterWroteInAnyDialect) {
  const TempFolder folder;
  check_property([&] {
    const WrittenTable table;
    const auto path = folder.write("file.csv", table.text);
    for (const std::size_t chunk_size : {*rc::gen::inRange<std::size_t>(4, 300), table.text.size()}) {
      const csv::Search search(path, {.values = {table.id}},
                               {.column = "b",
                                .delimiter = table.dialect.delimiter,
                                .format = csv::SearchOptions::Format::json,
                                .threads = *rc::gen::inRange(1U, 5U),
                                .chunk_size = chunk_size,
                                .quote = table.dialect.quote,
                                .escape = table.dialect.escape});
      RC_ASSERT(found_by(search) == table.json);
    }
  });
}

TEST(CsvSearch, NamesTheSameSuspectLineAtAnyChunkSize) {
  const TempFolder folder;
  for (const auto& [rest, words] : std::map<std::string, std::string>{
           {"\"Heat\t1\r\nUp\té\r\nDisc\"\t3\r\n", "line 4 opens a quote that takes in lines"},
           {"\"say \\\"hi\\\"\tok\"\té\r\n", "line 4 has a backslash"},
           {"x\t\xE9\r\n", "line 4 is not UTF-8"}}) {
    const auto path = folder.write("file.csv", "text\tid\r\n\"a\"\tü\r\n\r\n" + rest + "y\t4");
    for (std::size_t chunk_size = 4; chunk_size < 70; ++chunk_size) {
      const csv::Search search(path, {.values = {"é"}}, {.column = "id", .chunk_size = chunk_size});
      EXPECT_THAT(thrown_by([&] { found_by(search); }).what(), HasSubstr(words)) << chunk_size;
    }
  }
}

TEST(CsvScanner, FindsThePlainReadersRecordsInAnyBytes) {
  check_property([] {
    const auto text =
        *rc::gen::scale(4, rc::gen::container<std::string>(rc::gen::elementOf(std::string("\"\",,,\n\rxxx")))) + "\n";
    const auto expected = read_plainly(text);
    Words records;
    const auto scanned = detail::Scanner({}, 1).scan(text, [&](std::string_view, std::span<const detail::Cell> cells) {
      for (const auto& cell : cells)
        records.push_back(text.substr(cell.record_begin, cell.record_end - cell.record_begin));
    });
    if (scanned.unclosed_quote) {
      RC_ASSERT(text[*scanned.unclosed_quote] == '"');
      return;
    }
    RC_ASSERT((scanned.size == text.size()) == expected.has_value());
    if (!expected) return;
    std::erase_if(records, [](const auto& record) { return record.find_first_not_of(",\r\n") == std::string::npos; });
    RC_ASSERT(std::ranges::equal(records, *expected, {}, {}, &PlainRecord::text));
  });
}

TEST(CsvSearch, NamesTheLineOfAnUnclosedQuoteAtAnyChunkSize) {
  const TempFolder folder;
  for (const std::string after : {"", "4,\"four\"\r\n5,x\r\n"}) {
    const auto path = folder.write("file.csv", "id,text\r\n1,\"a\r\nb\"\r\n\r\n2,\"open \"\"\r\n3,x\r\n" + after);
    for (std::size_t chunk_size = 4; chunk_size < 60; ++chunk_size) {
      const csv::Search search(path, {.values = {"1"}}, {.chunk_size = chunk_size});
      EXPECT_THAT(thrown_by([&] { found_by(search); }).what(), HasSubstr("line 5 opens a quote that is never closed"));
    }
  }
}

TEST(CsvSearch, ReportsAFileThatShrinks) {
  const TempFolder folder;
  const auto path = folder.write("file.csv", "id\n" + std::string(1 << 20, '\n'));
  const csv::Search search(path, {.values = {"1"}});
  std::filesystem::resize_file(path, 500'000);
  EXPECT_THAT(thrown_by([&] { found_by(search); }).what(), HasSubstr("it has shrunk"));
}

TEST(CsvSearch, TakesARecordJustBelowTheLimitAndRefusesOnePastIt) {
  const TempFolder folder;
  const auto file_with = [&](std::size_t size) {
    return folder.write("file.csv", "id,text\n1,\"" + std::string(size, 'x') + "\"\n");
  };
  EXPECT_GT(found_by(csv::Search(file_with((16 << 20) - 10), {.values = {"1"}})).size(), 16U << 20);
  const csv::Search search(file_with(17 << 20), {.values = {"1"}});
  EXPECT_THAT(thrown_by([&] { found_by(search); }).what(), HasSubstr("line 2 begins a record of more than 16 MiB"));
}

ASYNC_TEST(CsvSearch, CancellingItStopsAReadThatWaits) {
  auto [reading, writing] = make_pipe();
  writing.write("id\n" + std::string(20'000, '\n') + "1\n");
  const csv::Ids ids{.values = {"1"}};
  std::stop_source begun;
  {
    std::string head;
    for (int row = 0; row < 50; ++row) head += "1\n";
    writing.write(head);
    const csv::Search search("/proc/self/fd/" + std::to_string(reading.fd()), ids);
    const auto searching = search.run([&](std::string_view) { begun.request_stop(); });
    co_await stopped(begun.get_token());
    EXPECT_TRUE(searching.pending());
  }
}

}  // namespace
}  // namespace brood::test
