#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <stop_token>

#include <brood/base/borrowed.hpp>
#include <brood/base/env.hpp>
#include <brood/base/error.hpp>
#include <brood/core/timer.hpp>
#include <brood/ipc/message.hpp>

namespace brood {

/// A program's arguments: `{"-l", folder}`, or a vector of strings.
class Args {
 public:
  Args() = default;
  Args(std::vector<std::string> words) noexcept : words_(std::move(words)) {}
  // Not an initializer list, which GCC 12 cannot compile inside `co_await`.
  template <class... Words>
    requires(sizeof...(Words) > 0 && (std::is_constructible_v<std::string, const Words&> && ...))
  Args(const Words&... words) {
    (words_.emplace_back(words), ...);
  }

  [[nodiscard]] const std::vector<std::string>& words() const noexcept { return words_; }

 private:
  std::vector<std::string> words_;
};

/// What a child finds at each of its descriptors: `{Stdio::ignore, Stdio::pipe, Stdio::inherit, Stdio::ipc}`.
/// A single mode, without braces, stands for the first three.
class Stdio {
 public:
  enum Mode : std::uint8_t {
    /// What the call does by default.
    standard,
    /// A stream to this process. From the fourth descriptor on it carries bytes both ways.
    pipe,
    /// /dev/null, or closed from the fourth descriptor on.
    ignore,
    inherit,
    /// The message channel.
    ipc,
    /// Whatever stdout is, as with `2>&1`, so that the two arrive in true order.
    to_stdout,
    /// A pseudo-terminal that the child controls, and that all such descriptors share. `in()` types on it, and
    /// `out()` reads it.
    terminal,
  };

  /// A mode, one of this process's descriptors, or a stream. A pipe is handed over and closed here, so that a
  /// pipeline ends as a shell's does; a socket or a file stays open.
  struct Slot {
    Slot() = default;
    Slot(Mode how) noexcept : mode(how) {}
    Slot(int descriptor) noexcept : mode(inherit), fd(descriptor) {}
    Slot(Stream& to) noexcept : mode(inherit), stream(&to) {}

    Mode mode = standard;
    std::optional<int> fd;
    Stream* stream = nullptr;
  };

  static constexpr std::size_t most_slots = 32;

  Stdio() = default;
  Stdio(Mode all) noexcept : slots_{all, all, all} {}
  template <class... More>
    requires(sizeof...(More) + 2 <= most_slots)
  Stdio(Slot in, Slot out, More&&... more) noexcept
      : slots_{in, out, Slot(more)...}, size_(std::max(sizeof...(More) + 2, std::size_t{3})) {}

  [[nodiscard]] std::span<const Slot> slots() const noexcept { return {slots_.data(), size_}; }
  Slot& operator[](std::size_t number) {
    if (number >= most_slots)
      throw Error(std::errc::invalid_argument, "set", "stdio", "it holds at most 32 descriptors");
    size_ = std::max(size_, number + 1);
    return slots_[number];
  }

 private:
  std::array<Slot, most_slots> slots_{};
  std::size_t size_ = 3;
};

/// How captured output is turned into text. All but `bytes` give UTF-8.
enum class Encoding : std::uint8_t { bytes, utf8, latin1, utf16le, hex, base64 };

struct TerminalSize {
  std::uint16_t columns = 80;
  std::uint16_t rows = 24;
};

/// Node's options for `spawn`, `exec` and `fork`, in the order that designated initializers must follow.
template <class Text, class MaybeText, template <class> class Maybe>
struct BasicProcessOptions {
  Text cwd{};
  /// Replaces the whole environment.
  Maybe<Env> env{};
  Text argv0{};
  /// Any program that takes `-c`. With `spawn` and `exec_file`, the arguments are quoted for a POSIX shell.
  Text shell{};
  /// Setting either drops the supplementary groups.
  std::optional<uid_t> uid{};
  std::optional<gid_t> gid{};
  /// Ends the child and its process group after this long. Zero is no limit.
  Duration timeout{};
  /// Ending a child is `kill_signal`, then up to `kill_grace` of waiting, then SIGKILL.
  int kill_signal = SIGTERM;
  Duration kill_grace = std::chrono::seconds(2);
  /// For the calls that capture output: the most stdout to accept, and how much of stderr's tail to keep.
  std::size_t max_buffer = std::size_t{1} << 20;
  Encoding encoding = Encoding::bytes;
  /// A stop request, from any thread, ends the child.
  Maybe<std::stop_token> signal{};
  /// Written to stdin, which is then closed.
  MaybeText input{};
  /// The child starts its own session, and is left running when its handle is destroyed.
  bool detached = false;
  /// The child leads its own process group, and none of the group outlives it. Implies `die_with_parent`.
  bool kill_tree = false;
  /// The child gets SIGKILL when this process ends, however it ends. Linux forgets this if the child itself changes
  /// its user, as a setuid program does.
  bool die_with_parent = false;
  /// For `fork`: pipes for stdin, stdout and stderr, instead of this process's own.
  bool silent = false;
  /// For `fork`: the runtime and its own arguments. By default `node` runs a script, and a binary runs itself.
  Text exec_path{};
  Maybe<Args> exec_argv{};
  Serialization serialization = Serialization::json;
  Stdio stdio{};
  /// For `Stdio::terminal`.
  TerminalSize terminal_size{};
};

/// These hold views, and are copied before the call first waits, so they may be written inside the call.
using ProcessOptions = BasicProcessOptions<TextView, OptionalText, Borrowed>;

/// The same options with text of their own, for those that are built up or kept: `options.cwd = root / name;`.
struct OwnedProcessOptions : BasicProcessOptions<std::string, std::optional<std::string>, std::optional> {
  OwnedProcessOptions() noexcept;
  operator ProcessOptions() const BROOD_BORROWS;
};

// GCC 12 destroys an aggregate twice if it is written inside `co_await`.
static_assert(std::is_trivially_copyable_v<ProcessOptions>);

}  // namespace brood
