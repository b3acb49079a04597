#pragma once

#include <brood/base/function.hpp>
#include <brood/core/event.hpp>
#include <brood/io/net.hpp>

#include "app/control/claimed_name.hpp"
#include "io/socket.hpp"

namespace brood::app {

/// The answering end of an app's control socket, which is in the runtime folder under the app's name.
class ControlListener {
 public:
  /// Clients can connect from now on. The name must outlive it. `inherited` is a predecessor's `fd`.
  explicit ControlListener(ClaimedName& name, Fd inherited = {});

  [[nodiscard]] int fd() const noexcept { return listener_.fd(); }
  /// Leaves the socket and the name to a successor, and ends `serve`.
  void let_go() noexcept;

  /// Hands over each client, until it is cancelled. Meanwhile it puts back the socket and the name's lock, if they
  /// are removed.
  Task<> serve(Function<void(Stream)> on_client);

  /// Lines for the app's log.
  Event<std::string> notice;

 private:
  void listen();
  void restore();

  ClaimedName* name_;
  std::string path_;
  Listener listener_;
  std::optional<detail::SocketFile> file_;
  bool has_failed_ = false;
  bool has_let_go_ = false;
};

}  // namespace brood::app
