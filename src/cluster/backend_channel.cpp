#include "cluster/backend_channel.hpp"

#include <sstream>

#include <brood/base/error.hpp>
#include <brood/io/lines.hpp>

#include "core/loop.hpp"
#include "io/polled_device.hpp"

namespace brood::detail {
namespace {

class DispatchedDevice final : public PolledDevice {
 public:
  DispatchedDevice(Fd socket, Address remote, Address local) noexcept
      : PolledDevice(std::move(socket), true), remote_(std::move(remote)), local_(std::move(local)) {}

  [[nodiscard]] Address local_address() const override { return local_; }
  [[nodiscard]] Address remote_address() const override { return remote_; }

 private:
  Address remote_;
  Address local_;
};

/// A handler has no say over connections, so a request that is still unread may always go elsewhere.
void send_id(const std::weak_ptr<Stream>& weak_channel, const std::string& id) noexcept {
  try {
    if (const auto channel = weak_channel.lock(); channel && Loop::find() != nullptr) channel->write(id + " refused\n");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the primary no longer listens.
  }
}

}  // namespace

Task<> read_backend_channel(Fd descriptor, Function<void(DispatchedClient)> on_client) {
  const auto channel = std::make_shared<Stream>(socket_stream(std::move(descriptor)));
  channel->accept_descriptors();
  channel->unref();
  Lines lines(*channel);
  try {
    while (const auto line = co_await lines.next()) {
      std::string id;
      Address remote;
      Address local;
      std::istringstream(std::string(*line)) >> id >> remote.host >> remote.port >> local.host >> local.port;
      // There is none with a ping, or if this process is short of descriptors.
      auto socket = id == "0" ? Fd() : channel->take_descriptor();
      std::shared_ptr<void> token(nullptr, [weak = std::weak_ptr(channel), id](void*) { send_id(weak, id); });
      if (socket) on_client({Stream(std::make_shared<DispatchedDevice>(std::move(socket), remote, local)), token});
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): as at its end.
  }
}

}  // namespace brood::detail
