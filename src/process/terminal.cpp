#include "process/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <cstdlib>

namespace brood::detail {

Terminal::Terminal(TerminalSize size) : own_end_(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)) {
  if (own_end_ && unlockpt(own_end_.get()) == 0)
    child_end_ = Fd(ioctl(own_end_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!child_end_) throw last_error("open", "a pseudo-terminal");
  resize(own_end_.get(), size);
}

void Terminal::resize(int end, TerminalSize size) {
  const winsize window{.ws_row = size.rows, .ws_col = size.columns, .ws_xpixel = 0, .ws_ypixel = 0};
  if (ioctl(end, TIOCSWINSZ, &window) != 0) throw last_error("resize", "a terminal");
}

}  // namespace brood::detail
