#pragma once

#include <functional>
#include <mutex>
#include <string>

#include <brood/core/timer.hpp>

namespace brood::cli {

/// A line on stderr, if that is a terminal, with the share done, the rate and the time left. It first shows after a
/// moment, so a quick job has none.
class ProgressBar {
 public:
  struct Reading {
    double done = 0;
    /// 0 if it is not known.
    double total = 0;
  };

  /// `unit` is what is counted, such as "MB".
  ProgressBar(std::string unit, std::function<Reading()> read);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { hide(); }

  /// From any thread: clears the line for other output, until `resume`.
  void hide();
  void resume();

 private:
  void draw();

  std::string unit_;
  std::function<Reading()> read_;
  Clock::time_point began_ = Clock::now();
  std::mutex mutex_;
  bool is_drawn_ = false;
  bool is_hidden_ = false;
  Timer ticks_;
};

}  // namespace brood::cli
