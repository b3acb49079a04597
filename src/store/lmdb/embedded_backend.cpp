#include "store/lmdb/embedded_backend.hpp"

#include "base/runtime_folder.hpp"

namespace brood::detail {
namespace {

/// LMDB begins a database with two pages, and would refuse for ever what a full disk had left of them.
constexpr std::uintmax_t least_database_size = 8192;

bool holds_database(const std::filesystem::path& folder) {
  std::error_code failure;
  const auto size = std::filesystem::file_size(folder / data_file_name, failure);
  return failure ? failure != std::errc::no_such_file_or_directory : size >= least_database_size;
}

Task<> serve_as_writer(Port<std::vector<Packet>, Written> host, std::unique_ptr<RecordWriter> given) {
  const auto writer = std::move(given);
  while (const auto requests = co_await host.receive()) host.post(writer->write(*requests));
}

}  // namespace

std::filesystem::path EmbeddedBackend::make_folder() const {
  if (config_.is_in_memory() && continues_) {
    std::error_code absent;
    if (const std::filesystem::directory_iterator left(scratch_folder_, absent); left != end(left)) return left->path();
  }
  // Each host's memory has a path of its own, since readers may still have the last one's open.
  auto folder = config_.is_in_memory() ? scratch_folder_ / std::to_string(Clock::now().time_since_epoch().count())
                                       : state_folder(config_.state_name) / "store";
  if (config_.is_in_memory()) std::filesystem::remove_all(scratch_folder_);
  make_private_folder(folder);
  return folder;
}

void EmbeddedBackend::open() {
  const bool is_durable = !config_.is_in_memory();
  const auto folder = make_folder();
  const bool is_new = !holds_database(folder);
  for (const char* stale : {data_file_name, lock_file_name, journal_file_name, marks_file_name}) {
    if (is_new) std::filesystem::remove(folder / stale);
  }
  const auto environment = std::make_shared<const lmdb::Environment>(folder, config_.max_size, is_durable);
  auto writer = std::make_unique<RecordWriter>(environment, is_durable);
  const auto recovered = writer->write({});
  if (recovered.error) std::rethrow_exception(recovered.error);
  if (is_durable && is_new) sync_folders(folder);
  reader_.emplace(environment).marks().clear_announcements();
  writer_ = Worker<std::vector<Packet>, Written>(serve_as_writer, std::move(writer));
  folder_ = folder;
  plan_upkeep(recovered);
}

Task<Packet> EmbeddedBackend::execute(Packet request) {
  if (request.op == Op::publish) {
    request.op = Op::message;
    deliver(request);
  }
  if (request.op >= Op::publish) co_return Packet();

  if (folder_.empty()) open();
  if (request.op == Op::locate) co_return co_await locate();
  if (request.is_read() && !by_group_.has_write_after(groups_finished_, request)) {
    if (auto answer = reader_->answer(request)) co_return std::move(*answer);
  }

  begin_group();
  if (request.is_write()) by_group_.note(request, groups_begun_);
  // Node's readers wait for it, so that one who hears of a write that was not awaited finds it.
  const auto announcement = request.is_write() ? reader_->marks().announce(request.key) : nullptr;
  const auto group = gathering_;
  const auto index = group->requests.size();
  group->requests.push_back(std::move(request));
  co_await group->finished;
  if (group->written.error) std::rethrow_exception(group->written.error);
  throw_if_error(group->written.answers[index]);
  co_return std::move(group->written.answers[index]);
}

// After a group, so that the files which the client opens are this store's.
Task<Packet> EmbeddedBackend::locate() {
  begin_group();
  const auto group = gathering_;
  co_await group->finished;
  if (group->written.error) std::rethrow_exception(group->written.error);
  co_return Packet{.number = static_cast<double>(config_.max_size), .key = folder_};
}

void EmbeddedBackend::begin_group() {
  if (gathering_) return;
  gathering_ = std::make_shared<Group>();
  ++groups_begun_;
  if (!writing_.pending()) writing_ = write_groups();
}

Task<> EmbeddedBackend::write_groups() {
  while (gathering_) {
    co_await immediate();  // For every client that is ready in this turn.
    const auto group = std::exchange(gathering_, nullptr);
    try {
      writer_.post(std::move(group->requests));
      group->written = (co_await writer_.receive()).value();
    } catch (...) {  // The thread could not make its loop.
      group->written.error = std::current_exception();
      folder_.clear();
    }
    plan_upkeep(group->written);
    ++groups_finished_;
    group->finished.notify_all();
  }
}

// An empty group commits, reclaims, and puts back files that have gone. Expired keys are already unseen, so there is
// no hurry unless they pile up.
void EmbeddedBackend::plan_upkeep(const Written& last) {
  constexpr std::uint64_t lateness = 1000;
  constexpr std::uint64_t lull = 10;
  const auto now = milliseconds_since_1970();
  const auto due =
      last.next_expiry == 0 ? now + lateness : std::clamp(last.next_expiry + lateness, now, now + lateness);
  upkeep_.cancel();
  upkeep_ = set_timeout([this] { begin_group(); }, std::chrono::milliseconds(last.is_uncommitted ? lull : due - now));
  upkeep_.unref();
}

}  // namespace brood::detail
