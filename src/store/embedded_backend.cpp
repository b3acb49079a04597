#include "store/embedded_backend.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "cluster/runtime_folder.hpp"

namespace brood::detail {
namespace {

/// A new file survives a power cut only if the folders that lead to it do.
void sync_folders(std::filesystem::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    const Fd opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (opened) fsync(opened.get());
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): a job owns its arguments.
Committed write_group(std::shared_ptr<const lmdb::Environment> environment, std::vector<Packet> requests, bool check_readers) {
  if (check_readers) environment->forget_dead_readers();
  return commit_requests(*environment, requests);
}

}  // namespace

EmbeddedBackend::~EmbeddedBackend() {
  std::error_code ignored;
  if (config_.is_in_memory() && environment_) std::filesystem::remove_all(scratch_folder_, ignored);
}

void EmbeddedBackend::open() {
  const bool is_durable = !config_.is_in_memory();
  // Each host's memory has a path of its own, since readers may still have the last one's open.
  const auto folder = is_durable ? state_folder(config_.state_name) / "store"
                                 : scratch_folder_ / std::to_string(Clock::now().time_since_epoch().count());
  std::error_code ignored;
  if (!is_durable) std::filesystem::remove_all(scratch_folder_, ignored);
  make_private_folder(folder);
  const bool is_new = access((folder / "data.mdb").c_str(), F_OK) != 0;
  const auto environment = std::make_shared<const lmdb::Environment>(folder, config_.max_size, is_durable);
  environment->forget_dead_readers();
  claim_format(*environment);
  if (is_durable && is_new) sync_folders(folder);
  reader_.emplace(environment);
  writer_.emplace(PoolOptions{.size = 1});
  environment_ = environment;
  reclaim_at(1);
}

Task<Packet> EmbeddedBackend::execute(Packet request) {
  if (request.op == Op::publish) {
    request.op = Op::message;
    deliver(request);
  }
  if (request.op >= Op::publish) co_return Packet();

  if (!environment_) open();
  if (request.op == Op::locate) co_return Packet{.number = static_cast<double>(config_.max_size), .key = environment_->folder()};
  if (request.is_read() && !recent_.may_affect(request, groups_finished_ + 1)) co_return reader_->answer(request);

  start_committing();
  if (request.is_write()) recent_.note(request, groups_begun_);
  const auto group = gathering_;
  const auto index = group->requests.size();
  group->requests.push_back(std::move(request));
  co_await group->committed;
  if (group->error) std::rethrow_exception(group->error);
  throw_if_error(group->answers[index]);
  co_return std::move(group->answers[index]);
}

void EmbeddedBackend::start_committing() {
  if (gathering_) return;
  gathering_ = std::make_shared<Group>();
  ++groups_begun_;
  if (!committing_.pending()) committing_ = commit_groups();
}

Task<> EmbeddedBackend::commit_groups() {
  while (gathering_) {
    co_await immediate();  // For every client that is ready in this turn.
    const auto group = std::exchange(gathering_, nullptr);
    const bool check_readers = Clock::now() - readers_checked_ > std::chrono::milliseconds(200);
    if (check_readers) readers_checked_ = Clock::now();
    try {
      auto committed = co_await writer_->run(write_group, environment_, std::move(group->requests), check_readers);
      group->answers = std::move(committed.answers);
      reclaim_at(committed.next_expiry);
    } catch (...) {
      group->error = std::current_exception();
    }
    ++groups_finished_;
    group->committed.notify_all();
  }
}

void EmbeddedBackend::reclaim_at(std::uint64_t expiry) {
  // Expired keys are already unseen, so there is no hurry unless they pile up.
  constexpr std::uint64_t lateness = 1000;
  constexpr std::uint64_t longest_wait = 3'600'000;
  reclaimer_.cancel();
  if (expiry == 0) return;
  const auto now = milliseconds_since_1970();
  const auto wait = expiry + lateness > now ? std::min(expiry + lateness - now, longest_wait) : 0;
  reclaimer_ = set_timeout([this] { start_committing(); }, std::chrono::milliseconds(wait));
  reclaimer_.unref();
}

}  // namespace brood::detail
