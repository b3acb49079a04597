#include <brood/ipc/channel.hpp>

#include "core/loop.hpp"
#include "ipc/channel_state.hpp"

namespace brood {

using detail::ChannelState;

Channel::Channel(Stream stream, Serialization serialization)
    : state_(std::make_shared<ChannelState>(std::move(stream), serialization)) {
  background(ChannelState::read_until_closed(state_));
}

Channel& Channel::operator=(Channel&& other) noexcept {
  Channel replaced;
  replaced.state_ = std::exchange(state_, std::move(other.state_));
  return *this;
}

Channel::~Channel() {
  if (!state_) return;
  auto& [message, internal_message, error, disconnected] = state_->events;
  message.clear();
  internal_message.clear();
  error.clear();
  disconnected.clear();
  if (detail::Loop::find() != nullptr) disconnect();
}

const std::shared_ptr<ChannelState>& Channel::state() const {
  if (!state_)
    throw Error(std::errc::broken_pipe, "use", "a channel", "there is none; a child needs fork or Stdio::ipc");
  return state_;
}

bool Channel::send(const Value& value, const Handle& handle) { return state()->send(value, handle); }

Task<> Channel::drained() { return ChannelState::drained(state()); }

Task<std::optional<Message>> Channel::receive() { return ChannelState::receive(state()); }

Task<bool> Channel::offer_value(const Value& value, const Handle& handle) {
  return ChannelState::offer(state(), value, handle);
}

// Node answers an envelope that has no descriptor with a refusal, and tells its program nothing.
Task<bool> Channel::ping() {
  const auto self = state();
  co_await ChannelState::offer(self, nullptr, Handle());
  co_return self->connected();
}

void Channel::disconnect() {
  if (connected()) background(ChannelState::disconnect(state_));
}

bool Channel::connected() const noexcept { return state_ && state_->connected(); }

void Channel::unref() noexcept {
  if (state_) state_->set_referenced(false);
}

void Channel::ref() noexcept {
  if (state_) state_->set_referenced(true);
}

Channel::Events& Channel::events() const { return state()->events; }

}  // namespace brood
