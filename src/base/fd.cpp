#include <fcntl.h>
#include <unistd.h>

#include <brood/base/error.hpp>
#include <brood/base/fd.hpp>

namespace brood {

Fd Fd::copy_of(int number) {
  Fd copy(fcntl(number, F_DUPFD_CLOEXEC, 0));
  if (!copy) throw last_error("copy", "a descriptor");
  return copy;
}

void Fd::close() noexcept {
  if (number_ >= 0) ::close(release());
}

}  // namespace brood
