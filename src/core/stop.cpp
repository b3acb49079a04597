#include <brood/core/stop.hpp>

#include "core/loop.hpp"

namespace brood {

Task<> stopped(std::stop_token token, StoppedOptions options) {
  using Handle = detail::UvHandle<uv_async_t>;
  if (token.stop_requested()) co_return;
  Condition requested;
  Handle wake_up(&requested, detail::Loop::current().uv(), uv_async_init, [](uv_async_t* async) {
    detail::Loop::current().dispatch([async] { Handle::owner_of<Condition>(async).notify_all(); });
  });
  wake_up.set_referenced(options.referenced);
  // Destroyed before the handle, and its destructor waits for a call that another thread has begun.
  const std::stop_callback on_stop(token, [async = wake_up.get()] { uv_async_send(async); });
  co_await requested;
}

}  // namespace brood
