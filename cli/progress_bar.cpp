#include "progress_bar.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <brood/base/env.hpp>

#include "base/seconds.hpp"
#include "io/blocking_io.hpp"

namespace brood::cli {

ProgressBar::ProgressBar(std::string unit, std::function<Reading()> read)
    : unit_(std::move(unit)), read_(std::move(read)) {
  if (isatty(STDERR_FILENO) == 0 || get_env("TERM") == "dumb") return;
  ticks_ = set_interval([this] { draw(); }, std::chrono::milliseconds(200));
  ticks_.unref();
}

void ProgressBar::hide() {
  const std::scoped_lock lock(mutex_);
  is_hidden_ = true;
  if (std::exchange(is_drawn_, false)) detail::write_some(STDERR_FILENO, "\r\033[K");
}

void ProgressBar::resume() {
  const std::scoped_lock lock(mutex_);
  is_hidden_ = false;
}

void ProgressBar::draw() {
  constexpr int length = 20;
  const auto [done, total] = read_();
  const auto rate = done / detail::in_seconds(Clock::now() - began_);
  auto line = fmt::format("{:.0f} {}, {:.{}f}/s", done, unit_, rate, rate < 10 ? 1 : 0);
  if (total > 0) {
    const auto share = std::min(done / total, 1.0);
    const std::string filled(static_cast<std::size_t>(share * length), '#');
    line = fmt::format("[{:<{}}] {:3.0f}%  {}", filled, length, share * 100, line);
    const auto left = rate > 0 ? static_cast<long>((total - done) / rate) + 1 : 0;
    if (rate > 0) line += fmt::format(", {}:{:02} left", left / 60, left % 60);
  }
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0) line = line.substr(0, window.ws_col - 1U);
  const std::scoped_lock lock(mutex_);
  if (is_hidden_) return;
  detail::write_some(STDERR_FILENO, "\r" + line + "\033[K");
  is_drawn_ = true;
}

}  // namespace brood::cli
