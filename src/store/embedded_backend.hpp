#pragma once

#include <brood/pool/pool.hpp>

#include "store/backend.hpp"
#include "store/recent_writes.hpp"
#include "store/records.hpp"

namespace brood::detail {

/// The store as its host has it. Requests gather while the writer thread commits the last group, and form the next.
class EmbeddedBackend final : public Backend {
 public:
  /// A store in memory lives in `scratch_folder`. Neither kind is opened until it is used.
  EmbeddedBackend(StoreConfig config, std::filesystem::path scratch_folder) noexcept
      : config_(std::move(config)), scratch_folder_(std::move(scratch_folder)) {}
  ~EmbeddedBackend() override;

 private:
  struct Group {
    std::vector<Packet> requests;
    std::vector<Packet> answers;
    std::exception_ptr error;
    Condition committed;
  };

  Task<Packet> execute(Packet request) override;
  void open();
  void start_committing();
  Task<> commit_groups();
  void reclaim_at(std::uint64_t expiry);

  StoreConfig config_;
  std::filesystem::path scratch_folder_;
  std::shared_ptr<const lmdb::Environment> environment_;
  std::optional<RecordReader> reader_;
  std::optional<Pool> writer_;
  /// Groups are numbered from 1.
  std::shared_ptr<Group> gathering_;
  std::uint64_t groups_begun_ = 0;
  std::uint64_t groups_finished_ = 0;
  RecentWrites recent_;
  Clock::time_point readers_checked_;
  Timer reclaimer_;
  Task<> committing_;
};

}  // namespace brood::detail
