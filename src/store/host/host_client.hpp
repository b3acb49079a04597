#pragma once

#include "ipc/framing.hpp"
#include "store/connection.hpp"
#include "store/host/host.hpp"
#include "store/host/write_marks.hpp"
#include "store/lmdb/record_reader.hpp"

namespace brood::detail {

/// The embedded store from any loop but its host's: it reads the database itself, and sends the host all else.
class HostClient final : public Backend, private Protocol {
 public:
  /// Without `reads_itself` it opens no file, as in a process that may come to host the store.
  explicit HostClient(StoreConfig config, bool reads_itself = true);

 private:
  Task<Packet> execute(Packet request) override;
  Task<Packet> send(Packet& request);
  Task<> open_database();

  Task<Stream> open() override;
  Task<> read_answers(Stream& stream) override;
  std::string find_host();

  StoreConfig config_;
  bool reads_itself_;
  /// Set if it is in this process.
  std::shared_ptr<StoreHost> host_;
  FrameReader frames_{Framing::advanced};
  std::optional<RecordReader> database_;
  WriteMarks by_call_;
  Connection connection_;
  Task<> opening_database_;
};

}  // namespace brood::detail
