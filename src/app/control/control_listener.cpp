#include "app/control/control_listener.hpp"

namespace brood::app {

ControlListener::ControlListener(ClaimedName& name)
    : name_(&name),
      listener_(detail::open_socket({.address = {.path = name.file("sock")}})),
      file_(name_->file("sock")) {}

Task<> ControlListener::serve(Function<void(Stream)> on_client) {
  while (auto stream = co_await listener_.accept()) on_client(std::move(*stream));
}

}  // namespace brood::app
