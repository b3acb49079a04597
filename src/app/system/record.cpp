#include "app/system/record.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <brood/io/file.hpp>
#include <brood/value/json.hpp>

#include "base/app_name.hpp"
#include "base/runtime_folder.hpp"
#include "base/scope_exit.hpp"
#include "base/seconds.hpp"
#include "store/lmdb/store_files.hpp"

namespace brood::app {
namespace {

constexpr int record_version = 1;

std::vector<std::filesystem::path> record_files() {
  std::vector<std::filesystem::path> files;
  std::error_code absent;
  for (const auto& folder : std::filesystem::directory_iterator(detail::folder_of_apps(), absent)) {
    for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
      if (entry.path().extension() == ".record") files.push_back(entry.path());
    }
  }
  return files;
}

/// A record names a program to run, so one that another user could have written must not be believed.
std::string read_own_file(const std::filesystem::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) throw last_error("cannot read", path.native());
  if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & S_IWOTH) != 0)
    throw Error(std::errc::permission_denied, "cannot use", path.native(), "it is not a file of this user's alone");
  return read_file_sync(path.native());
}

void replace_file(const std::filesystem::path& path, std::string_view contents) {
  auto draft = path.native() + ".XXXXXX";
  const Fd file(mkostemp(draft.data(), O_CLOEXEC));  // For its owner alone, whatever the umask.
  if (!file) throw last_error("write", path.native());
  const detail::ScopeExit unless_renamed([&] { unlink(draft.c_str()); });
  write_file_sync(draft, contents);
  if (fsync(file.get()) != 0 || rename(draft.c_str(), path.c_str()) != 0) throw last_error("write", path.native());
  detail::sync_folders(path.parent_path());
}

}  // namespace

std::filesystem::path AppRecord::file() const {
  return detail::state_folder(state_name) / (detail::tidy_name(name) + ".record");
}

AppRecord read_record(const std::filesystem::path& file) {
  const auto text = read_own_file(file);
  std::string cause = "a newer Brood wrote it";
  try {
    const auto stored = from_json(text);
    if (stored["version"].as<int>() == record_version) {
      auto record = unescape_bytes(stored["app"]).as<AppRecord>();
      record.state_name = file.parent_path().filename();
      return record;
    }
  } catch (const Error& error) {
    cause = fmt::format("it is damaged ({})", error.what());
  }
  throw Error(std::errc::bad_message, "cannot read", file.native(), cause);
}

RecordList read_records() {
  RecordList records;
  for (const auto& file : record_files()) {
    try {
      records.apps.push_back(read_record(file));
    } catch (const Error& error) {
      if (error.code() != std::errc::no_such_file_or_directory) records.faults.emplace_back(error.what());
    }
  }
  // A crash may have come between a write and the removal of the older record.
  std::ranges::sort(records.apps, {}, [](const AppRecord& app) { return std::pair(app.name, -app.time); });
  const auto older = std::ranges::unique(records.apps, {}, &AppRecord::name);
  records.apps.erase(older.begin(), older.end());
  return records;
}

void write_record(AppRecord record) {
  record.time = detail::in_seconds(std::chrono::system_clock::now().time_since_epoch());
  const auto path = record.file();
  detail::make_private_folder(path.parent_path());
  replace_file(path, to_json(Object{{"version", record_version}, {"app", escape_bytes(record)}}) + "\n");
  for (const auto& other : record_files()) {
    if (other != path && other.filename() == path.filename()) unlink(other.c_str());
  }
}

}  // namespace brood::app
