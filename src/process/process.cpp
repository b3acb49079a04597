#include "process/process.hpp"

#include <brood/core/join.hpp>

namespace brood::detail {

Process::Process(const LaunchPlan& plan) : handle_(plan) {
  try {
    watcher_.emplace(handle_.pidfd());
  } catch (...) {
    handle_.kill_now();
    throw;
  }
}

Process::~Process() {
  if (!left_alone_ && !status()) handle_.kill_now();
}

bool Process::try_reap() {
  if (!status() && handle_.try_reap()) {
    watcher_->close();
    handle_.close_pidfd();
  }
  return status().has_value();
}

Task<ExitStatus> Process::exited() {
  while (!status()) {
    co_await watcher_->readable();
    try_reap();
  }
  co_return *status();
}

bool Process::has_survivors() { return !try_reap() || handle_.has_live_group(); }

Task<> Process::tree_gone(const std::vector<Fd>& descendants) {
  co_await exited();
  for (const auto& descendant : descendants) {
    FdWatcher watcher(descendant.get());
    co_await watcher.readable();
  }
  // There is no event for a group becoming empty.
  while (handle_.has_live_group()) co_await sleep(std::chrono::milliseconds(10));
}

Task<> Process::end(int number, Duration grace) {
  set_referenced(true);
  std::vector<Fd> descendants;
  handle_.signal_tree(number, descendants);
  if (co_await within(tree_gone(descendants), grace)) co_return;
  handle_.signal_tree(SIGKILL, descendants);
  co_await exited();
  // A killed process still takes a moment to go, and one that is not ours to kill never does.
  co_await within(tree_gone(descendants), std::chrono::milliseconds(200));
}

}  // namespace brood::detail
