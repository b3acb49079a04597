#include "store/host/embedded_backend.hpp"

#include "base/runtime_folder.hpp"
#include "base/scope_exit.hpp"
#include "store/lmdb/version_1.hpp"

namespace brood::detail {
namespace {

/// LMDB begins a database with two pages, and would refuse for ever what a full disk had left of them.
constexpr std::uintmax_t least_database_size = 8192;

bool holds_database(const std::filesystem::path& folder) {
  std::error_code failure;
  const auto size = std::filesystem::file_size(folder / data_file_name, failure);
  return failure ? failure != std::errc::no_such_file_or_directory : size >= least_database_size;
}

Task<> serve_as_writer(Port<WriterOrder, Written> host, std::unique_ptr<RecordWriter> given) {
  const auto writer = std::move(given);
  while (const auto order = co_await host.receive())
    host.post(writer->write(std::span(*order->requests).subspan(order->first)));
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
  for (const char* stale : {data_file_name, lock_file_name}) {
    if (is_new) std::filesystem::remove(folder / stale);
  }
  if (is_new) version_1::remove_journal(folder);
  const auto environment = std::make_shared<const lmdb::Environment>(folder, config_.max_size, is_durable);
  auto writer = std::make_unique<RecordWriter>(environment, is_durable);
  reader_.emplace(environment);
  writer_ = Worker<WriterOrder, Written>(serve_as_writer, std::move(writer));
  folder_ = folder;
  // An empty group merges, reclaims, and puts back files that have gone.
  upkeep_.cancel();
  upkeep_ = set_interval([this] { begin_group(); }, std::chrono::seconds(1));
  upkeep_.unref();
}

Task<Packet> EmbeddedBackend::execute(Packet request) {
  if (request.op == Op::publish) {
    request.op = Op::message;
    deliver(request);
  }
  if (request.op >= Op::publish) co_return Packet();

  if (folder_.empty()) open();
  if (request.is_read() && !by_group_.has_write_after(groups_finished_, request)) {
    if (auto answer = reader_->answer(request)) co_return std::move(*answer);
  }

  // It is answered after a group, so that the files which the client opens are this store's.
  const bool is_locating = request.op == Op::locate;
  if (is_locating) request.op = Op::ttl;
  begin_group();
  if (request.is_write()) by_group_.note(request, groups_begun_);
  // Node's readers wait for it, so that one who hears of a write that was not awaited finds it.
  const auto announced = request.is_write() ? reader_->journal().announced_writes(request.key) : nullptr;
  if (announced) ++*announced;
  const ScopeExit on_made([&] {
    if (announced) --*announced;
  });
  const auto group = gathering_;
  const auto index = group->requests->size();
  group->requests->push_back(std::move(request));
  while (group->answers.size() <= index) {
    if (group->error) std::rethrow_exception(group->error);
    co_await group->progressed;
  }
  if (is_locating) co_return Packet{.number = static_cast<double>(config_.max_size), .key = folder_};
  throw_if_error(group->answers[index]);
  co_return std::move(group->answers[index]);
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
      co_await write(*group);
    } catch (...) {  // The thread could not make its loop.
      group->error = std::current_exception();
      group->progressed.notify_all();
      folder_.clear();
    }
    ++groups_finished_;
  }
}

Task<> EmbeddedBackend::write(Group& group) {
  do {
    writer_.post({group.requests, group.answers.size()});
    auto written = (co_await writer_.receive()).value();
    group.answers.insert(group.answers.end(), std::move_iterator(written.answers.begin()),
                         std::move_iterator(written.answers.end()));
    group.error = written.error;
    group.progressed.notify_all();
  } while (!group.error && group.answers.size() < group.requests->size());
}

}  // namespace brood::detail
