#include "store/lmdb/restore.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/runtime_folder.hpp"
#include "base/scope_exit.hpp"
#include "store/lmdb/journal.hpp"

namespace brood::detail {
namespace {

namespace fs = std::filesystem;

bool is_written_to(const fs::path& database) {
  const Fd file(open(database.c_str(), O_RDONLY | O_CLOEXEC));
  return file && flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

Fd copy_open_file(int source, const fs::path& target) {
  struct stat status{};
  if (fstat(source, &status) != 0) throw last_error("read", "the store");
  fs::remove(target);
  auto copy = open_allocated(target, static_cast<std::size_t>(status.st_size));
  for (off_t done = 0; done < status.st_size;) {
    const auto count = sendfile(copy.get(), source, &done, static_cast<std::size_t>(status.st_size - done));
    if (count == 0) throw Error(std::errc::io_error, "read", "the store", "its file has been cut short");
    if (count < 0 && errno != EINTR) throw last_error("write", target.native());
  }
  if (fsync(copy.get()) != 0) throw last_error("sync", target.native());
  return copy;
}

void set_database_aside(const fs::path& folder) {
  const auto aside = folder / fmt::format("replaced-{}", milliseconds_since_1970());
  make_private_folder(aside);
  for (const char* name : {segment_file_names[0], segment_file_names[1], "journal", data_file_name}) {
    if (fs::exists(folder / name)) fs::rename(folder / name, aside / name);
  }
}

std::shared_ptr<const lmdb::Environment> restore_once(const lmdb::Environment& lost) {
  const auto& folder = lost.folder();
  const auto database = folder / data_file_name;
  const auto is_foreign = [&] { return fs::exists(database) && FileId::at(database) != FileId::of(lost.data_file()); };
  const auto refuse_if_in_use = [&] {
    if (is_foreign() && is_written_to(database))
      throw Error(std::errc::device_or_resource_busy, "replace", database.native(), "another running app has it");
  };

  refuse_if_in_use();
  make_private_folder(folder);
  const auto draft = folder / "restoring";
  const ScopeExit leave_no_draft([&] { unlink(draft.c_str()); });
  const auto copy = copy_open_file(lost.data_file(), draft);
  // Copying takes long enough for another app to have come.
  refuse_if_in_use();
  if (is_foreign()) set_database_aside(folder);
  Journal::retire(folder);
  for (const char* name : segment_file_names) fs::remove(folder / name);
  fs::rename(draft, database);
  for (const char* name : {lock_file_name, index_file_name}) fs::remove(folder / name);

  auto restored = std::make_shared<const lmdb::Environment>(folder, lost.max_size(), true);
  // LMDB makes an empty database where it finds none.
  if (FileId::of(restored->data_file()) != FileId::of(copy.get()))
    throw Error(std::errc::no_such_file_or_directory, "open", database.native());
  return restored;
}

}  // namespace

void mark_as_written_to(const lmdb::Environment& environment) noexcept {
  flock(environment.data_file(), LOCK_SH | LOCK_NB);
}

std::shared_ptr<const lmdb::Environment> restore(const lmdb::Environment& lost) {
  const auto failure = [&](std::errc code, std::string_view cause) {
    return Error(code, "put back the store that was deleted or replaced in", lost.folder().native(), cause);
  };
  // What deleted the files may still be at work on their folders.
  for (int tries_left = 3;; --tries_left) {
    try {
      return restore_once(lost);
    } catch (const Error& error) {
      if (error.code() != std::errc::no_such_file_or_directory || tries_left == 0)
        throw failure(error.code(), error.what());
    } catch (const fs::filesystem_error& error) {
      if (error.code() != std::errc::no_such_file_or_directory || tries_left == 0)
        throw failure(static_cast<std::errc>(error.code().value()), error.what());
    }
  }
}

}  // namespace brood::detail
