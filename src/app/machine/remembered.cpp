#include "app/machine/remembered.hpp"

#include <fstream>

#include "base/text.hpp"

namespace brood::app {
namespace {

std::string end_of_file(const std::string& path, std::size_t lines) {
  constexpr std::uintmax_t most_bytes = std::uintmax_t{1} << 20;
  std::error_code not_a_file;
  const auto size = std::filesystem::file_size(path, not_a_file);
  if (not_a_file) return "";
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(size - std::min(size, most_bytes)));
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (size > most_bytes) text.erase(0, text.find('\n') + 1);
  return std::string(detail::last_lines(text, lines));
}

}  // namespace

AppStatus remembered_status(const AppRecord& record) {
  AppStatus status;
  status.name = record.name;
  status.state = record.state == AppRecord::wanted ? "down" : record.state;
  if (!record.logs.empty()) status.log = record.logs.front();
  status.result = record.result;
  if (record.state != AppRecord::wanted) status.result_time = record.time;
  return status;
}

std::string remembered_lines(const AppRecord& record, std::size_t count) {
  std::string lines;
  for (const auto& path : record.logs) lines += end_of_file(path, count);
  return lines;
}

}  // namespace brood::app
