#include "store/lmdb/lmdb.hpp"

#include <fcntl.h>
#include <lmdb.h>
#include <sys/statvfs.h>

#include <map>
#include <mutex>

#include <brood/base/error.hpp>

namespace brood::detail::lmdb {
namespace {

constexpr unsigned most_readers = 8192;
/// A cache line for each reader, and a head. LMDB would leave a smaller file with a hole in it.
constexpr std::size_t lock_file_size = std::size_t{most_readers} * 64 + 4096;

struct OpenFile {
  MDB_env* handle = nullptr;
  /// Closing any descriptor of the file would drop the locks that LMDB has on it.
  Fd lock_file;
  int users = 0;
};

struct OpenFiles {
  std::mutex mutex;
  std::map<FileId, OpenFile> by_lock_file;
};

OpenFiles& open_files() {
  static auto* const files = new OpenFiles;
  return *files;
}

bool is_disk_full(const std::filesystem::path& folder) {
  constexpr std::uint64_t next_to_nothing = std::uint64_t{1} << 20;
  struct statvfs disk{};
  return statvfs(folder.c_str(), &disk) == 0 && disk.f_bavail * disk.f_frsize < next_to_nothing;
}

void check_status(int status, const std::filesystem::path& folder) {
  if (status == MDB_SUCCESS) return;
  if (status == EIO && is_disk_full(folder)) status = ENOSPC;  // LMDB's word for a write that was cut short.
  if (status > 0) throw Error(static_cast<std::errc>(status), "use the store in", folder.native());
  throw Error(status == MDB_MAP_FULL ? std::errc::no_space_on_device : std::errc::io_error, "use the store in",
              folder.native(), mdb_strerror(status));
}

MDB_env* open_file(const std::filesystem::path& folder, std::uint64_t max_size, bool is_durable) {
  // Even a deletion needs fresh pages, so the file may be larger than its entries.
  const auto with_reserve = max_size + max_size / 4 + (std::uint64_t{1} << 30);
  MDB_env* handle = nullptr;
  check_status(mdb_env_create(&handle), folder);
  std::unique_ptr<MDB_env, decltype(&mdb_env_close)> owner(handle, mdb_env_close);
  check_status(mdb_env_set_mapsize(handle, with_reserve >> 20U << 20U), folder);
  check_status(mdb_env_set_maxreaders(handle, most_readers), folder);
  check_status(mdb_env_open(handle, folder.c_str(), MDB_NOTLS | MDB_NORDAHEAD | (is_durable ? 0U : MDB_NOSYNC),
                            S_IRUSR | S_IWUSR),
               folder);
  int file = -1;
  mdb_env_get_fd(handle, &file);
  fcntl(file, F_SETFD, FD_CLOEXEC);
  return owner.release();
}

MDB_val raw(std::string_view bytes) noexcept { return {bytes.size(), const_cast<char*>(bytes.data())}; }
std::string_view view(const MDB_val& bytes) noexcept {
  return {static_cast<const char*>(bytes.mv_data), bytes.mv_size};
}

}  // namespace

Environment::Environment(const std::filesystem::path& folder, std::uint64_t max_size, bool is_durable)
    : folder_(std::filesystem::absolute(folder)), max_size_(max_size) {
  const auto lock_path = folder_ / lock_file_name;
  auto& [mutex, by_lock_file] = open_files();
  const std::scoped_lock lock(mutex);
  auto known = by_lock_file.find(FileId::at(lock_path));
  if (known == by_lock_file.end()) {
    auto lock_file = open_allocated(lock_path, lock_file_size);
    const auto id = FileId::of(lock_file.get());
    auto* const handle = open_file(folder_, max_size, is_durable);
    known = by_lock_file.emplace(id, OpenFile{handle, std::move(lock_file)}).first;
  }
  ++known->second.users;
  handle_ = known->second.handle;
  lock_ = {lock_path, known->first};
  data_ = {folder_ / data_file_name, FileId::of(data_file())};
}

Environment::~Environment() {
  auto& [mutex, by_lock_file] = open_files();
  const std::scoped_lock lock(mutex);
  if (--by_lock_file[lock_.id()].users > 0) return;
  mdb_env_close(handle_);
  by_lock_file.erase(lock_.id());
}

int Environment::data_file() const noexcept {
  int file = -1;
  mdb_env_get_fd(handle_, &file);
  return file;
}

void Environment::forget_dead_readers() const noexcept { mdb_reader_check(handle_, nullptr); }

Transaction::Transaction(const Environment& environment, Mode mode) : environment_(&environment) {
  check(mdb_txn_begin(environment.handle_, nullptr, mode == Mode::read ? MDB_RDONLY : 0, &handle_));
  mdb_dbi_open(handle_, nullptr, 0, &table_);  // The unnamed table is always there.
}

Transaction::~Transaction() { mdb_txn_abort(handle_); }

void Transaction::check(int status) const { check_status(status, environment_->folder_); }

void Transaction::pause() noexcept { mdb_txn_reset(handle_); }
void Transaction::resume() { check(mdb_txn_renew(handle_)); }

std::optional<std::string_view> Transaction::get(std::string_view key) const {
  auto raw_key = raw(key);
  MDB_val value{};
  const int status = mdb_get(handle_, table_, &raw_key, &value);
  if (status == MDB_NOTFOUND) return std::nullopt;
  check(status);
  return view(value);
}

void Transaction::scan(std::string_view first, const Function<bool(std::string_view, std::string_view)>& visit) const {
  MDB_cursor* cursor = nullptr;
  check(mdb_cursor_open(handle_, table_, &cursor));
  const std::unique_ptr<MDB_cursor, decltype(&mdb_cursor_close)> owner(cursor, mdb_cursor_close);
  auto key = raw(first);
  MDB_val value{};
  int status = mdb_cursor_get(cursor, &key, &value, MDB_SET_RANGE);
  while (status == MDB_SUCCESS && visit(view(key), view(value)))
    status = mdb_cursor_get(cursor, &key, &value, MDB_NEXT);
  if (status != MDB_NOTFOUND) check(status);
}

void Transaction::put(std::string_view key, std::string_view head, std::string_view tail) {
  auto raw_key = raw(key);
  MDB_val room{head.size() + tail.size(), nullptr};
  check(mdb_put(handle_, table_, &raw_key, &room, MDB_RESERVE));
  auto* const bytes = static_cast<char*>(room.mv_data);
  tail.copy(bytes + head.copy(bytes, head.size()), tail.size());
}

void Transaction::erase(std::string_view key) {
  auto raw_key = raw(key);
  check(mdb_del(handle_, table_, &raw_key, nullptr));
}

void Transaction::commit() { check(mdb_txn_commit(std::exchange(handle_, nullptr))); }

std::uint64_t Transaction::id() const noexcept { return mdb_txn_id(handle_); }

std::uint64_t Transaction::used_bytes() const {
  MDB_stat table{};
  check(mdb_stat(handle_, table_, &table));
  return (table.ms_branch_pages + table.ms_leaf_pages + table.ms_overflow_pages) * table.ms_psize;
}

}  // namespace brood::detail::lmdb
