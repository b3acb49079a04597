#include <fmt/core.h>

#include <brood/core/join.hpp>
#include <brood/process/exec.hpp>

#include "base/huge_pages.hpp"
#include "core/loop.hpp"
#include "io/scratch.hpp"
#include "process/child.hpp"
#include "process/encoding.hpp"

namespace brood {
namespace {

using detail::Child;

enum class BadExit : std::uint8_t { is_error, is_result };

/// Reads a stream to its end, or until `keep` says that it has had enough.
template <class Keep>
Task<> read_output(Stream& stream, Keep keep) {
  while (stream) {
    co_await stream.readable();
    const auto buffer = detail::scratch();
    const auto count = stream.try_read(buffer);
    if (count && (*count == 0 || !keep(std::string_view(buffer.data(), *count)))) break;
  }
}

/// Keeps the end of a text of any length, in linear time.
class Tail {
 public:
  explicit Tail(std::size_t limit) noexcept : limit_(limit) {}

  void append(std::string_view bytes) {
    text_.append(bytes);
    if (text_.size() / 2 > limit_) trim();
  }

  void move_to(Output& output, Encoding encoding) {
    trim();
    output.err = detail::encode_output(std::move(text_), encoding);
    output.err_cut = cut_ > 0;
    if (cut_ > 0) output.err.insert(0, fmt::format("[{} earlier bytes were cut]\n", cut_));
  }

 private:
  void trim() {
    // An even number, so that UTF-16 stays aligned.
    const auto excess =
        text_.size() > limit_ ? std::min(text_.size(), (text_.size() - limit_ + 1) & ~std::size_t{1}) : 0;
    text_.erase(0, excess);
    cut_ += excess;
  }

  std::string text_;
  std::size_t limit_;
  std::size_t cut_ = 0;
};

/// The end of stderr usually says what went wrong.
std::string with_stderr_tail(std::string cause, std::string_view err) {
  constexpr std::size_t most = 1000;
  err = err.substr(0, err.find_last_not_of("\r\n") + 1);
  if (!err.empty())
    cause.append(err.size() > most ? "\n..." : "\n").append(err.substr(err.size() - std::min(err.size(), most)));
  return cause;
}

Task<Output> capture(std::string_view program, const Args& args, const ProcessOptions& options, BadExit bad_exit) {
  const auto child = Child::start(program, args, options, {Stdio::ignore, Stdio::pipe, Stdio::pipe});
  const ChildProcess owner(child);
  const std::string command(program);
  const auto max_buffer = options.max_buffer;
  const auto encoding = options.encoding;
  const auto time_limit = options.timeout;

  Output output;
  Tail err(max_buffer);
  bool overflowed = false;
  const auto keep_out = [&](std::string_view bytes) {
    overflowed = bytes.size() > max_buffer - output.out.size();
    detail::append_in_bulk(output.out, bytes.substr(0, max_buffer - output.out.size()));
    if (overflowed) child->end(Child::Ending::asked);
    return !overflowed;
  };
  const auto keep_err = [&](std::string_view bytes) {
    err.append(bytes);
    return true;
  };
  co_await all(read_output(child->streams[1], keep_out), read_output(child->streams[2], keep_err));
  output.status = co_await owner.wait();
  output.out = detail::encode_output(std::move(output.out), encoding);
  err.move_to(output, encoding);

  const auto failure = [&](std::errc code, std::string cause) {
    cause = with_stderr_tail(std::move(cause), output.err);
    return ExecError(code, command, cause, std::move(output));
  };
  if (overflowed)
    throw failure(std::errc::no_buffer_space, fmt::format("its stdout passed max_buffer, {} bytes", max_buffer));
  if (child->ending() == Child::Ending::aborted)
    throw failure(std::errc::operation_canceled, "its stop token was triggered");
  if (child->ending() == Child::Ending::timed_out) {
    throw failure(std::errc::timed_out,
                  fmt::format("timed out after {} ms", time_limit / std::chrono::milliseconds(1)));
  }
  if (bad_exit == BadExit::is_error && !output.status.ok())
    throw failure(std::errc::io_error, "it " + output.status.to_string());
  co_return std::move(output);
}

ProcessOptions with_shell(ProcessOptions options) {
  if (options.shell.empty()) options.shell = "/bin/sh";
  return options;
}

/// On a loop of its own, so that ending a child and capturing output are written once.
Output capture_sync(std::string_view program, const Args& args, const ProcessOptions& options, BadExit bad_exit) {
  const detail::Loop::Aside callers_loop;
  return run([&] { return capture(program, args, options, bad_exit); });
}

}  // namespace

ExecError::ExecError(std::errc code, std::string_view command, std::string_view cause, Output output)
    : Error(code, "run", command, cause), output_(std::make_shared<Output>(std::move(output))) {}

Task<Output> exec(std::string_view command, const ProcessOptions& options) {
  return capture(command, {}, with_shell(options), BadExit::is_error);
}

Task<Output> exec_file(TextView program, const Args& args, const ProcessOptions& options) {
  return capture(program, args, options, BadExit::is_error);
}

Output exec_sync(std::string_view command, const ProcessOptions& options) {
  return capture_sync(command, {}, with_shell(options), BadExit::is_error);
}

Output exec_file_sync(TextView program, const Args& args, const ProcessOptions& options) {
  return capture_sync(program, args, options, BadExit::is_error);
}

Output spawn_sync(TextView program, const Args& args, const ProcessOptions& options) {
  return capture_sync(program, args, options, BadExit::is_result);
}

}  // namespace brood
