#pragma once

#include <sys/stat.h>

#include "cluster/ports/listen_query.hpp"

namespace brood::detail {

/// The file by which clients reach a Unix socket that the primary holds. Apps delete it before they listen and when
/// they exit, so it can be made again, as it was. Destroying this removes it.
class SocketPath {
 public:
  explicit SocketPath(ListenQuery query) : query_(std::move(query)) {}

  /// A new listening socket at the path, made with the rights of the worker that asked for it.
  Fd bind();
  /// Whether clients still reach the last one. It also notes the file's mode and group, which apps change.
  bool is_intact();
  void remove() noexcept { file_.reset(); }
  /// For a socket that another primary has bound: notes which file is its own.
  void adopt();
  /// Whether this primary answers for the file, and so removes it at its end.
  void set_owned(bool is_owned);

 private:
  ListenQuery query_;
  std::optional<SocketFile> file_;
  std::optional<struct stat> last_seen_;
};

}  // namespace brood::detail
