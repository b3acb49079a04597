// Finds the rows for some ids with one child per id, as many at once as there are cores. Each child reads the
// file line by line, in constant memory. search_with_children TABLE IDS
#include <iostream>

#include <brood/brood.hpp>

using namespace brood;

std::string_view id_of(std::string_view row) { return row.substr(0, row.find(';')); }

Task<> print_rows(std::string table, std::string id) {
  auto file = co_await open_file(table);
  Lines rows(file);
  while (const auto row = co_await rows.next()) {
    if (id_of(*row) == id) std::cout << *row << '\n';
  }
}

Task<> search(std::string table, std::string id_file) {
  std::vector<std::string> ids;
  auto file = co_await open_file(id_file);
  Lines rows(file);
  while (const auto row = co_await rows.next()) ids.emplace_back(id_of(*row));

  const auto look_up = [&](const std::string& id) { return exec_file("/proc/self/exe", {table, "--id", id}); };
  const auto outputs = co_await map_limit(ids, available_parallelism(), look_up);
  for (const auto& output : outputs) std::cout << output.out;
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  run([&] { return argc == 4 ? print_rows(argv[1], argv[3]) : search(argv[1], argv[2]); });
}
