#include "process/program_path.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace brood::detail {

std::string search_path_of(const Env& env) { return env.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin"); }

std::vector<std::string> candidate_paths(const std::string& program, const std::string& folders) {
  if (program.empty() || program.find('/') != std::string::npos) return {program};
  std::vector<std::string> paths;
  for (std::size_t start = 0; start <= folders.size();) {
    const auto end = std::min(folders.find(':', start), folders.size());
    paths.push_back((end == start ? "." : folders.substr(start, end - start)) + "/" + program);
    start = end + 1;
  }
  return paths;
}

std::optional<std::string> find_program(const std::string& name, const Env& env) {
  for (const auto& path : candidate_paths(name, search_path_of(env))) {
    if (access(path.c_str(), X_OK) == 0 && !std::filesystem::is_directory(path)) return std::filesystem::absolute(path);
  }
  return std::nullopt;
}

bool is_native_program(const std::string& path) {
  std::string magic(4, '\0');
  std::ifstream(path, std::ios::binary).read(magic.data(), 4);
  return magic == "\177ELF";
}

}  // namespace brood::detail
