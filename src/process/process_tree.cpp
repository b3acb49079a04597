#include "process/process_tree.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>

namespace brood::detail {
namespace {

/// The numeric names in a folder of /proc, which may vanish at any moment.
std::vector<pid_t> numbered_entries(const std::string& folder) {
  std::vector<pid_t> numbers;
  std::error_code gone;
  for (std::filesystem::directory_iterator entry(folder, gone); !gone && entry != end(entry); entry.increment(gone)) {
    const std::string name = entry->path().filename();
    pid_t number = 0;
    if (std::from_chars(name.data(), name.data() + name.size(), number).ec == std::errc()) numbers.push_back(number);
  }
  return numbers;
}

bool is_live(pid_t pid) {
  std::string line;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), line, '\0');
  // The state follows the name, which is in parentheses and may hold anything.
  const auto name_end = line.rfind(')');
  return name_end != std::string::npos && line[name_end + 2] != 'Z';
}

void append_children(pid_t parent, std::vector<pid_t>& found) {
  const auto threads = "/proc/" + std::to_string(parent) + "/task/";
  for (const pid_t thread : numbered_entries(threads)) {
    std::ifstream children(threads + std::to_string(thread) + "/children");
    for (pid_t child = 0; children >> child;) found.push_back(child);
  }
}

}  // namespace

std::vector<pid_t> descendants_of(pid_t ancestor) {
  std::vector<pid_t> found;
  append_children(ancestor, found);
  for (std::size_t index = 0; index < found.size(); ++index) append_children(found[index], found);
  return found;
}

bool group_has_live_member(pid_t group) {
  if (kill(-group, 0) != 0) return false;
  return std::ranges::any_of(numbered_entries("/proc"),
                             [&](pid_t pid) { return getpgid(pid) == group && is_live(pid); });
}

}  // namespace brood::detail
