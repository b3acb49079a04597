#pragma once

#include <brood/ipc/channel.hpp>
#include <brood/process/options.hpp>

#include "process/child_output.hpp"
#include "process/terminal.hpp"

namespace brood::detail {

using StdioDefaults = std::array<Stdio::Mode, 3>;

/// Both ends of everything that `stdio` asks for. The child's ends close when this is destroyed.
class ChildStdio {
 public:
  ChildStdio(const ProcessOptions& options, StdioDefaults defaults);

  /// After the launch: closes this process's copies of the pipes that were given as streams.
  void close_handed_over() noexcept;

  /// For `LaunchPlan::fds`.
  std::vector<int> child_fds;
  /// This process's ends, by the child's descriptor number.
  std::vector<Stream> streams;
  std::vector<std::shared_ptr<ChildOutput>> outputs;
  std::optional<Terminal> terminal;
  Fd channel_socket;
  std::optional<std::size_t> channel_number;

 private:
  int open(std::size_t number, const Stdio::Slot& slot);
  int open_pipe(std::size_t number);
  int open_terminal(std::size_t number);
  int open_channel(std::size_t number);
  int lend(Stream& stream);
  int keep_until_launched(Fd fd);

  TerminalSize terminal_size_;
  bool is_terminal_read_ = false;
  std::vector<Fd> child_ends_;
  std::vector<Stream*> handed_over_;
};

}  // namespace brood::detail
