#include "app/logs/slot_files.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include <brood/io/file.hpp>

namespace brood::app {

std::string slot_file(const std::string& path, std::string_view extension, int slot) {
  if (!path.ends_with(extension)) return path;
  auto stem = std::string_view(path).substr(0, path.size() - extension.size());
  const auto before_digits = stem.find_last_not_of("0123456789");
  if (before_digits != std::string_view::npos && before_digits + 1 < stem.size() && stem[before_digits] == '-')
    stem = stem.substr(0, before_digits);
  return fmt::format("{}-{}{}", stem, slot, extension);
}

Task<> PidFiles::follow(std::shared_ptr<detail::WorkerLink> worker) {
  const auto file = slot_file(path_, ".pid", worker->slot);
  const int pid = worker->process.pid();
  pids_[file].push_back(pid);
  write(file);
  co_await worker->process.events().exit.next();
  std::erase(pids_[file], pid);
  // After an upgrade it is the next supervisor's.
  if (pid_t written = 0; !(std::ifstream(file) >> written) || written == pid) write(file);
}

void PidFiles::write(const std::string& file) {
  std::error_code ignored;
  if (pids_[file].empty()) {
    if (std::filesystem::is_regular_file(std::filesystem::symlink_status(file, ignored)))
      std::filesystem::remove(file, ignored);
    return;
  }
  std::filesystem::create_directories(std::filesystem::path(file).parent_path(), ignored);
  try {
    write_file_sync(file, std::to_string(pids_[file].back()));
  } catch (const Error& error) {
    failed.emit(error);
  }
}

}  // namespace brood::app
