#include "ipc/channel_protocol.hpp"

#include "ipc/handle_envelope.hpp"

namespace brood::detail {

bool ChannelProtocol::handle(Message& message, bool is_connected) {
  const Value& value = message.value;
  const auto command = internal_command(value);
  if (command == "NODE_HANDLE") return !receive_handle(message);
  if (command == Transport::switch_command) return transport_->switch_to_shared_memory();
  if (command == Transport::share_command) {
    Fd invitation = transport_->take_descriptor();
    if (is_connected) transport_->accept_shared_memory(std::move(invitation));
  } else if (command == "NODE_HANDLE_ACK" || command == "NODE_HANDLE_NACK") {
    on_handle_answered(command == "NODE_HANDLE_ACK");
  } else if (command == "NODE_SOCKET_GET_COUNT") {
    const Value& key = value["key"];
    transport_->reply(
        Object{{"cmd", "NODE_SOCKET_COUNT"}, {"key", key}, {"count", census_.count(key.get<std::string>())}});
  } else if (command == "NODE_SOCKET_NOTIFY_CLOSE") {
    census_.when_all_closed(value["key"].get<std::string>(), [this, key = value["key"]] {
      transport_->reply(Object{{"cmd", "NODE_SOCKET_ALL_CLOSED"}, {"key", key}});
    });
  } else {
    return false;
  }
  return true;
}

/// Replaces the envelope with what it holds. False if no descriptor came with it.
bool ChannelProtocol::receive_handle(Message& message) {
  Fd fd = transport_->take_descriptor();
  transport_->reply(Object{{"cmd", fd ? "NODE_HANDLE_ACK" : "NODE_HANDLE_NACK"}});
  if (!fd) return false;
  const Value& envelope = inner_envelope(message.value);
  const Value& key = envelope["key"];
  message =
      open_envelope(envelope, std::move(fd), key.is<std::string>() ? census_.admit(key.get<std::string>()) : nullptr);
  return true;
}

void ChannelProtocol::on_handle_answered(bool taken) {
  try {
    transport_->outbox().on_answer(taken);
  } catch (const Error& error) {
    if (!is_hang_up(error)) throw;  // What the peer sent before it left is still to be read.
  }
}

}  // namespace brood::detail
