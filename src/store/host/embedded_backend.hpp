#pragma once

#include <brood/thread/worker.hpp>

#include "store/backend.hpp"
#include "store/host/write_marks.hpp"
#include "store/lmdb/record_reader.hpp"
#include "store/lmdb/record_writer.hpp"

namespace brood::detail {

/// The requests are shared, since freeing them on another thread than the one that made them is slow.
struct WriterOrder {
  std::shared_ptr<const std::vector<Packet>> requests;
  std::size_t first;
};

/// The store as its host has it. Requests gather while the writer thread is busy with one group, and form the next.
class EmbeddedBackend final : public Backend {
 public:
  /// A store in memory lives in `scratch_folder`. It begins empty, unless it `continues` what the last host has left
  /// there. Neither kind is opened until it is used.
  EmbeddedBackend(StoreConfig config, std::filesystem::path scratch_folder, bool continues)
      : config_(std::move(config)), scratch_folder_(std::move(scratch_folder)), continues_(continues) {}

 private:
  struct Group {
    std::shared_ptr<std::vector<Packet>> requests = std::make_shared<std::vector<Packet>>();
    /// For its first requests. The rest have failed, if there is an error.
    std::vector<Packet> answers;
    std::exception_ptr error;
    Condition progressed;
  };

  Task<Packet> execute(Packet request) override;
  std::filesystem::path make_folder() const;
  void open();
  void begin_group();
  Task<> write_groups();
  Task<> write(Group& group);

  StoreConfig config_;
  std::filesystem::path scratch_folder_;
  bool continues_;
  /// Empty until it is open.
  std::filesystem::path folder_;
  std::optional<RecordReader> reader_;
  Worker<WriterOrder, Written> writer_;
  std::shared_ptr<Group> gathering_;
  std::uint64_t groups_begun_ = 0;
  std::uint64_t groups_finished_ = 0;
  WriteMarks by_group_;
  Timer upkeep_;
  Task<> writing_;
};

}  // namespace brood::detail
