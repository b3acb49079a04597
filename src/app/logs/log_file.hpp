#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include <brood/base/fd.hpp>

namespace brood::app {

/// Somewhere to write lines, with calls that block.
class LogFile {
 public:
  /// One of this process's own descriptors, whatever it is at the time of each write.
  explicit LogFile(int standard) noexcept : standard_(standard) {}
  /// PATH, and PATH.1 to PATH.4 for older lines, which together stay under `max_size`.
  LogFile(std::string path, std::uint64_t max_size);

  /// Writes some of the lines, and says how many bytes: 0 if it cannot.
  std::size_t write_some(std::string_view lines);

 private:
  static constexpr int files = 5;

  void open();
  std::string_view make_room(std::string_view lines);

  int standard_ = -1;
  std::string path_;
  /// The last one on the way to the file, such as `current`.
  std::filesystem::path link_;
  std::uint64_t size_of_each_ = 0;
  Fd file_;
};

}  // namespace brood::app
