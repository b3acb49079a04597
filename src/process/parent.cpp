#include <fcntl.h>

#include <charconv>

#include <brood/base/env.hpp>
#include <brood/process/parent.hpp>

#include "core/loop.hpp"
#include "io/polled_device.hpp"
#include "io/socket.hpp"
#include "ipc/brood_mark.hpp"
#include "ipc/channel_state.hpp"
#include "process/launch_plan.hpp"

namespace brood {
namespace {

struct Inheritance {
  int fd = -1;
  Serialization serialization = Serialization::json;
};

const Inheritance& inheritance() {
  static const Inheritance found = [] {
    const auto env = Env::current();
    // As in Node. A program started with `system` would otherwise look for a channel that it does not have.
    for (const auto name : {detail::channel_fd_variable, detail::serialization_variable}) {
      unsetenv(std::string(name).c_str());  // NOLINT(concurrency-mt-unsafe): this runs before main.
    }
    const auto number = env.get(detail::channel_fd_variable).value_or("");
    Inheritance result;
    std::from_chars(number.data(), number.data() + number.size(), result.fd);
    if (detail::socket_option(result.fd, SOL_SOCKET, SO_DOMAIN) != AF_UNIX) return Inheritance();
    if (env.get(detail::serialization_variable) == "advanced") result.serialization = Serialization::advanced;
    fcntl(result.fd, F_SETFD, FD_CLOEXEC);
    return result;
  }();
  return found;
}

[[gnu::constructor]] void claim_inheritance_before_main() { inheritance(); }

struct ParentLink {
  ParentLink() {
    static constinit std::atomic_flag taken;
    const auto [fd, serialization] = inheritance();
    const auto fail = [](std::string_view cause) {
      return Error(std::errc::not_connected, "open", "the channel to the parent", cause);
    };
    if (fd < 0) throw fail("this process was not started by fork");
    if (taken.test_and_set()) throw fail("another loop has taken it");
    const bool is_brood = detail::peer_is_brood(fd);
    channel = Channel(detail::socket_stream(Fd(fd)), serialization);
    if (is_brood) channel.state()->propose_shared_memory();
  }

  Channel channel;
};

}  // namespace

bool has_parent_channel() { return inheritance().fd >= 0; }

Channel& parent_channel() { return detail::Loop::current().local<ParentLink>().channel; }

}  // namespace brood
