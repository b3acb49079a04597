#pragma once

#include <brood/ipc/channel.hpp>
#include <brood/process/options.hpp>

namespace brood {
namespace detail {
class Child;
}

/// How a process ended: with a code, or by a signal.
struct ExitStatus {
  std::optional<int> code{};
  std::optional<int> signal{};

  [[nodiscard]] bool ok() const noexcept { return code == 0; }
  /// "exited with code 1", "was killed by SIGTERM".
  [[nodiscard]] std::string to_string() const;

  friend bool operator==(const ExitStatus&, const ExitStatus&) = default;
};

/// A running program. It keeps the loop alive until it exits. Destroying the handle ends the child as `stop`
/// does and reaps it, without blocking, unless the child is detached or unreferenced.
class ChildProcess {
 public:
  /// In Node's order: `spawn`, any `message`s, `disconnect`, `exit`, and `close` once its output has ended too.
  struct Events {
    Event<> spawn;
    /// Its stop token was triggered, or it broke the channel's protocol.
    Event<Error>& error;
    Event<Message>& message;
    Event<>& disconnect;
    Event<ExitStatus> exit;
    Event<ExitStatus> close;
  };

  ChildProcess() = default;
  explicit ChildProcess(std::shared_ptr<detail::Child> child) noexcept : child_(std::move(child)) {}
  ChildProcess(ChildProcess&&) noexcept = default;
  ChildProcess& operator=(ChildProcess&& other) noexcept;
  ~ChildProcess();

  [[nodiscard]] pid_t pid() const;
  /// Empty until it has exited.
  [[nodiscard]] std::optional<ExitStatus> status() const;

  /// This end of the pipe at one of the child's descriptors. Throws if there is no pipe there.
  [[nodiscard]] Stream& stdio(std::size_t number) const;
  [[nodiscard]] Stream& in() const { return stdio(0); }
  [[nodiscard]] Stream& out() const { return stdio(1); }
  [[nodiscard]] Stream& err() const { return stdio(2); }

  [[nodiscard]] Channel& channel() const;
  bool send(const Value& value, const Handle& handle = {}) const { return channel().send(value, handle); }
  bool send(const Message& message) const { return channel().send(message); }
  Task<std::optional<Message>> receive() const { return channel().receive(); }
  void disconnect() const { channel().disconnect(); }
  [[nodiscard]] bool connected() const { return channel().connected(); }

  /// Waits for it to exit. Meanwhile output that nobody reads is set aside, so that the child never blocks on
  /// it; up to 64 MiB of that can still be read afterwards. Cancelling the wait leaves the child running.
  Task<ExitStatus> wait() const;
  /// Ends it and its descendants: `kill_signal`, then SIGKILL after `kill_grace`. Cancelling does not undo it.
  Task<ExitStatus> stop() const;
  /// Sends one signal to the child alone. False if it has exited.
  bool kill(int signal = SIGTERM) const;
  /// For a child whose stdout is `Stdio::terminal`.
  void resize_terminal(TerminalSize size) const;
  /// Whether `timeout` ended it.
  [[nodiscard]] bool timed_out() const;

  /// An unreferenced child does not keep the loop alive.
  void unref() const;
  void ref() const;

  [[nodiscard]] Events& events() const;
  explicit operator bool() const noexcept { return child_ != nullptr; }

 private:
  [[nodiscard]] const std::shared_ptr<detail::Child>& child() const;

  std::shared_ptr<detail::Child> child_;
};

/// Starts a program, with pipes for stdin, stdout and stderr unless told otherwise. A launch that fails throws.
[[nodiscard]] ChildProcess spawn(TextView program, const Args& args = {}, const ProcessOptions& options = {});

/// Starts a Node script or a native program with a channel to it. It shares this process's stdin, stdout and
/// stderr unless it is `silent`.
[[nodiscard]] ChildProcess fork(TextView script, const Args& args = {}, const ProcessOptions& options = {});

}  // namespace brood
