#include "batch/spool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <brood/base/env.hpp>
#include <brood/base/error.hpp>

#include "io/blocking_io.hpp"

namespace brood::detail {
namespace {

/// /var/tmp, since /tmp is often memory itself.
std::string spool_folder() {
  const auto chosen = get_env("TMPDIR").value_or("");
  return chosen.empty() ? "/var/tmp" : chosen;
}

}  // namespace

void Spool::append(std::string_view bytes) {
  if (!file_ && memory_.size() + bytes.size() <= most_in_memory) {
    memory_ += bytes;
    return;
  }
  if (!file_) {
    const auto folder = spool_folder();
    subject_ = "a job's output to " + folder;
    auto path = folder + "/brood-XXXXXX";
    file_ = Fd(mkostemp(path.data(), O_CLOEXEC));
    if (!file_) throw last_error("write", subject_);
    unlink(path.c_str());
    write_all(file_.get(), std::exchange(memory_, {}), subject_);
  }
  write_all(file_.get(), bytes, subject_);
}

std::string Spool::take() {
  if (!file_) return std::exchange(memory_, {});
  if (!std::exchange(is_rewound_, true)) lseek(file_.get(), 0, SEEK_SET);
  std::string piece(8 * most_in_memory, '\0');
  piece.resize(read_some(file_.get(), piece, "a job's output"));
  return piece;
}

}  // namespace brood::detail
