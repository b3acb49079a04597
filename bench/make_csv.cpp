// make_csv SHAPE MEGABYTES IDS FILE ID_FILE: writes a table whose "id" column counts its rows in a scrambled order, and
// a list of that many of its ids; for 0, of every other row. It prints how many it has listed.

#include <array>
#include <fstream>
#include <iostream>
#include <map>
#include <random>

#include <brood/brood.hpp>

namespace {

// NOLINTNEXTLINE(cert-*): every run must search the same file.
std::minstd_rand chance;

std::string word() {
  std::string text(2 + chance() % 10, ' ');
  const bool is_number = chance() % 2 == 0;
  for (auto& letter : text) letter = static_cast<char>(is_number ? '0' + chance() % 10 : 'a' + chance() % 26);
  return text;
}

std::string quoted_text() {
  constexpr std::array joints{" ", " ", " ", ", ", "\"\"", "\n"};
  std::string text = "\"";
  for (auto words = 1 + chance() % 12; words > 0; --words) text += word() + joints[chance() % joints.size()];
  return text + '"';
}

std::string id_of(std::uint64_t row) { return "C" + std::to_string(row * 7919 % 1'000'000'007); }

std::string make_row(const std::string& id, const std::string& others, bool id_last) {
  return id_last ? others.substr(1) + "," + id + "\n" : id + others + "\n";
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args(argv + 1, argv + argc);
  const auto& shape = args.at(0);
  const int columns = std::map<std::string, int>{{"wide", 200}, {"last", 200}, {"quoted", 8}, {"narrow", 2}}.at(shape);
  std::string names;
  std::vector<std::string> others(4099);
  for (int column = 0; column < columns; ++column) {
    names += ",column" + std::to_string(column);
    for (auto& fields : others) fields += "," + (shape == "quoted" ? quoted_text() : word());
  }
  std::ofstream table(args.at(3));
  table << make_row("id", names, shape == "last");
  std::uint64_t rows = 0;
  for (double left = std::stod(args.at(1)) * 1e6; left > 0; ++rows) {
    const auto row = make_row(id_of(rows), others[chance() % others.size()], shape == "last");
    table << row;
    left -= static_cast<double>(row.size());
  }
  const auto wanted = args.at(2) == "0" ? rows / 2 : std::stoull(args.at(2));
  std::ofstream ids(args.at(4));
  ids << "id\n";
  for (std::uint64_t index = 0; index < wanted; ++index) ids << id_of(index * (rows / wanted)) << '\n';
  std::cout << wanted << '\n';
  return table.flush() && ids.flush() ? 0 : 1;
}
