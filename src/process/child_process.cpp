#include <algorithm>
#include <filesystem>

#include <brood/core/signal.hpp>
#include <brood/process/child_process.hpp>

#include "process/child.hpp"
#include "process/program_path.hpp"

namespace brood {

using detail::Child;

std::string ExitStatus::to_string() const {
  if (code) return "exited with code " + std::to_string(*code);
  if (signal) return "was killed by " + signal_name(*signal);
  return "ended, and another part of this program took its status";
}

ChildProcess& ChildProcess::operator=(ChildProcess&& other) noexcept {
  const ChildProcess replaced(std::exchange(child_, std::move(other.child_)));
  return *this;
}

ChildProcess::~ChildProcess() {
  if (child_) child_->drop();
}

const std::shared_ptr<Child>& ChildProcess::child() const {
  if (!child_) throw Error(std::errc::no_child_process, "use", "a child", "the handle is empty");
  return child_;
}

pid_t ChildProcess::pid() const { return child()->process.pid(); }

std::optional<ExitStatus> ChildProcess::status() const { return child()->process.status(); }

Stream& ChildProcess::stdio(std::size_t number) const {
  auto& streams = child()->streams;
  if (number >= streams.size() || !streams[number]) {
    throw Error(std::errc::bad_file_descriptor, "use", "a child's descriptor " + std::to_string(number),
                "it is not a pipe to this process");
  }
  return streams[number];
}

Channel& ChildProcess::channel() const { return child()->channel; }

Task<ExitStatus> ChildProcess::wait() const { return Child::wait(child()); }

Task<ExitStatus> ChildProcess::stop() const { return Child::stop(child()); }

bool ChildProcess::kill(int signal) const { return child()->process.signal(signal); }

void ChildProcess::resize_terminal(TerminalSize size) const { detail::Terminal::resize(out().fd(), size); }

bool ChildProcess::timed_out() const { return child()->ending() == Child::Ending::timed_out; }

void ChildProcess::unref() const { child()->set_referenced(false); }

void ChildProcess::ref() const { child()->set_referenced(true); }

ChildProcess::Events& ChildProcess::events() const { return child()->events; }

ChildProcess spawn(TextView program, const Args& args, const ProcessOptions& options) {
  return ChildProcess(Child::start(program, args, options, {Stdio::pipe, Stdio::pipe, Stdio::pipe}));
}

ChildProcess fork(TextView script, const Args& args, const ProcessOptions& options) {
  ProcessOptions settings = options;
  settings.shell = {};
  const auto slots = options.stdio.slots();
  if (std::ranges::find(slots, Stdio::ipc, &Stdio::Slot::mode) == slots.end())
    settings.stdio[slots.size()] = Stdio::ipc;

  std::string program(options.exec_path.empty() ? "node" : options.exec_path);
  auto words = options.exec_argv ? (*options.exec_argv).words() : std::vector<std::string>();
  // With "./" in front, a bare name is neither looked for along PATH nor taken for one of Node's options.
  const auto path = std::filesystem::path(".") / std::string(script);
  if (options.exec_path.empty() && detail::is_native_program(std::string(options.cwd) / path)) {
    program = path;
  } else {
    // As in Node, the child's own PATH has no say in which Node runs it.
    if (options.exec_path.empty() && options.env)
      program = detail::find_program(program, Env::current()).value_or(program);
    words.push_back(script.starts_with('-') ? path.string() : std::string(script));
  }
  words.insert(words.end(), args.words().begin(), args.words().end());
  const auto mode = options.silent ? Stdio::pipe : Stdio::inherit;
  return ChildProcess(Child::start(program, std::move(words), settings, {mode, mode, mode}));
}

}  // namespace brood
