#include "thread/this_thread.hpp"

#include <atomic>

#include <brood/base/error.hpp>
#include <brood/thread/worker.hpp>

namespace brood {
namespace {

constinit thread_local const detail::ThreadIdentity* this_identity = nullptr;

}  // namespace

bool is_main_thread() noexcept { return this_identity == nullptr; }

int thread_id() noexcept { return this_identity != nullptr ? this_identity->id : 0; }

std::stop_token worker_stop_token() noexcept {
  return this_identity != nullptr ? this_identity->stop : std::stop_token();
}

detail::ThreadIdentity detail::ThreadIdentity::make(std::shared_ptr<ThreadEnv> env, std::stop_token stop) {
  static constinit std::atomic<int> last_id = 0;
  return {++last_id, std::move(env), std::move(stop)};
}

std::thread detail::start_thread(ThreadIdentity identity, Function<void()> main) {
  try {
    return std::thread([identity = std::move(identity), main = std::move(main)]() mutable {
      this_identity = &identity;
      ThreadEnv::current() = identity.env;
      std::exchange(main, {})();
      this_identity = nullptr;
    });
  } catch (const std::system_error& error) {
    throw Error(static_cast<std::errc>(error.code().value()), "start", "a thread");
  }
}

}  // namespace brood
