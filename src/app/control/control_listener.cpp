#include "app/control/control_listener.hpp"

#include <fmt/core.h>

#include <brood/core/timer.hpp>

#include "base/runtime_folder.hpp"

namespace brood::app {

ControlListener::ControlListener(ClaimedName& name, Fd inherited) : name_(&name), path_(name.file("sock")) {
  if (!inherited) {
    listen();
    return;
  }
  // Clients see the pid of whoever called this last.
  ::listen(inherited.get(), detail::default_backlog);
  listener_ = Listener(std::move(inherited));
  file_.emplace(path_);
}

void ControlListener::let_go() noexcept {
  has_let_go_ = true;
  file_->set_owned(false);
  listener_.close();
  name_->let_go();
}

void ControlListener::listen() {
  auto path = name_->file("sock");
  Listener fresh(detail::open_socket({.address = {.path = path}}));
  file_.emplace(path);
  path_ = std::move(path);
  listener_ = std::move(fresh);
}

void ControlListener::restore() {
  if (has_let_go_) return;
  try {
    const auto before = name_->get();
    name_->renew();
    if (name_->get() != before)
      notice.emit(fmt::format("another app has taken the name {}, so this one is now called {}", before, name_->get()));
    if (file_->exists() && path_ == name_->file("sock")) return;
    listen();
    has_failed_ = false;
    notice.emit(fmt::format("the control socket was removed, and has been made again as {}", path_));
  } catch (const std::exception& error) {
    if (!std::exchange(has_failed_, true))
      notice.emit(fmt::format("no command can reach this app for now: could not {}", error.what()));
  }
}

Task<> ControlListener::serve(Function<void(Stream)> on_client) {
  const auto checks = set_interval([this] { restore(); }, detail::sweep_check_period);
  while (!has_let_go_) {
    // There is none when the listener has just been replaced.
    if (auto stream = co_await listener_.accept()) on_client(std::move(*stream));
  }
}

}  // namespace brood::app
