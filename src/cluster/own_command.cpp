#include "cluster/own_command.hpp"

#include <filesystem>

#include <brood/io/file.hpp>

namespace brood::detail {

std::string own_program() {
  std::error_code replaced;
  const auto path = std::filesystem::canonical("/proc/self/exe", replaced);
  return replaced ? "/proc/self/exe" : path;
}

std::vector<std::string> own_arguments() {
  const auto line = read_file_sync("/proc/self/cmdline");
  std::vector<std::string> words;
  for (auto end = line.find('\0'); end != std::string::npos && end + 1 < line.size(); end = line.find('\0', end + 1)) {
    words.emplace_back(line.c_str() + end + 1);
  }
  return words;
}

}  // namespace brood::detail
