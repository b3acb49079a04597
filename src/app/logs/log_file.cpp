#include "app/logs/log_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <brood/base/error.hpp>

#include "app/config/last_link.hpp"
#include "io/blocking_io.hpp"
#include "io/own_descriptor.hpp"

namespace brood::app {
namespace {

/// As many whole lines as fit, or else the first.
std::string_view first_lines(std::string_view lines, std::size_t room) {
  auto end = lines.substr(0, room).rfind('\n');
  if (end == std::string_view::npos) end = std::min(lines.find('\n'), lines.size() - 1);
  return lines.substr(0, end + 1);
}

}  // namespace

LogFile::LogFile(std::string path, std::uint64_t max_size)
    : path_(std::move(path)),
      link_(last_link_in(std::filesystem::path(path_).parent_path()).value_or("/")),
      size_of_each_(max_size / files) {
  open();
  if (!file_) throw last_error("cannot write to", path_);
}

// A deploy may remove its link before it makes the next, and a folder made meanwhile would take the link's place.
void LogFile::open() {
  std::error_code reported_by_open;
  if (exists(link_, reported_by_open)) create_directories(std::filesystem::path(path_).parent_path(), reported_by_open);
  Fd fresh(::open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0640));
  if (fresh || errno != ENOENT) file_ = std::move(fresh);
}

// It asks the file system each time, since logrotate or another app may have moved or emptied the file.
std::string_view LogFile::make_room(std::string_view lines) {
  struct stat named{};
  struct stat held{};
  if (stat(path_.c_str(), &named) != 0 || fstat(file_.get(), &held) != 0 || named.st_ino != held.st_ino ||
      named.st_dev != held.st_dev)
    open();
  if (fstat(file_.get(), &held) != 0 || !S_ISREG(held.st_mode) || detail::names_a_descriptor(path_)) return lines;
  const auto size = static_cast<std::uint64_t>(held.st_size);
  const auto fitting = first_lines(lines, size_of_each_ - std::min(size, size_of_each_));
  if (size + fitting.size() <= size_of_each_) return fitting;
  const auto numbered = [this](int number) { return number == 0 ? path_ : path_ + "." + std::to_string(number); };
  for (int number = files - 1; number > 0 && size > 0; --number)
    (void)std::rename(numbered(number - 1).c_str(), numbered(number).c_str());
  open();
  return first_lines(lines, size_of_each_).substr(0, size_of_each_);
}

std::size_t LogFile::write_some(std::string_view lines) {
  // Small enough that a slow reader is seen to make progress.
  constexpr std::size_t piece = std::size_t{32} << 10;
  lines = first_lines(lines, piece);
  if (standard_ >= 0) return detail::write_some(standard_, lines);
  lines = make_room(lines);
  return detail::write_some(file_.get(), lines);
}

}  // namespace brood::app
