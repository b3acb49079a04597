#include <brood/core/stop.hpp>

#include "core/loop.hpp"

namespace brood {

Task<> stopped(std::stop_token token, StoppedOptions options) {
  if (token.stop_requested()) co_return;
  const auto mailbox = detail::Loop::current().mailbox();
  const detail::KeepAlive until_requested(options.referenced);
  const auto requested = std::make_shared<Condition>();
  // Its destructor waits for a call that another thread has begun.
  const std::stop_callback on_stop(token, [&] { mailbox->post([requested] { requested->notify_all(); }); });
  co_await *requested;
}

}  // namespace brood
