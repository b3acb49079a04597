#include "ipc/channel_state.hpp"

#include "base/scope_exit.hpp"
#include "core/loop.hpp"
#include "ipc/handle_envelope.hpp"

namespace brood::detail {
namespace {

Error closed_channel() { return {std::errc::broken_pipe, "send", "a message", "the channel is closed"}; }

}  // namespace

ChannelState::ChannelState(Stream stream, Serialization mode) : transport_(std::move(stream), node_framing(mode)) {
  update_reference();
  events.message.on_demand([this](bool listening) {
    if (listening && !inbox_.empty()) background(emit_unread(shared_from_this()));
    update_reference();
  });
}

Task<> ChannelState::read_until_closed(std::shared_ptr<ChannelState> self) {
  auto& channel = *self;
  co_await Yield();  // The owner has yet to add its listeners.
  while (true) {
    Unread unread;
    if (channel.decode_next(unread)) {
      channel.deliver(std::move(unread));
      // A waiting receiver takes two turns to wake. It then decodes the rest itself, with no trip through the inbox.
      channel.reader_is_yielding_ = true;
      if (channel.receivers_ > 0) co_await Yield();
      co_await Yield();
      channel.reader_is_yielding_ = false;
      continue;
    }
    if (channel.failure_) break;
    const bool more = co_await channel.read_more();
    if (!more) break;
  }
  channel.transport_.destroy();
  channel.close();
}

/// False at the end of the stream, or on a failure.
Task<bool> ChannelState::read_more() {
  while (inbox_.bytes() > inbox_limit() && !transport_.is_reading_shut_down() && !closed_) {
    co_await wanted_;
  }
  try {
    const auto count = co_await transport_.read();
    transport_.frames().commit(count);
    co_return count > 0;
  } catch (const Error& error) {
    if (!is_hang_up(error)) failure_ = error;
  }
  co_return false;
}

/// The next message that is not the channel's own business. False if more bytes are needed, or on a failure.
bool ChannelState::decode_next(Unread& unread) {
  auto& frames = transport_.frames();
  // After a disconnect, reading goes on only because closing with bytes unread would reset the connection.
  if (closed_) frames.clear();
  if (left_for_reader_) {
    unread = *std::exchange(left_for_reader_, std::nullopt);
    return true;
  }
  if (failure_) return false;
  try {
    while (const auto frame = frames.next()) {
      unread.message.value = frames.decode(*frame);
      unread.size = frame->size() + sizeof(Unread);
      unread.is_internal = !internal_command(unread.message.value).empty();
      if (!unread.is_internal) return true;
      const bool is_handled = protocol_.handle(unread.message, connected_);
      update_reference();
      if (is_handled) continue;
      unread.is_internal = !internal_command(unread.message.value).empty();
      return true;
    }
  } catch (const Error& error) {
    failure_ = error;
  }
  return false;
}

bool ChannelState::decode_for_receiver(Unread& unread) {
  if (!reader_is_yielding_ || closed_ || events.message.has_listeners() || !decode_next(unread)) return false;
  if (!unread.is_internal) return true;
  left_for_reader_ = std::move(unread);
  return false;
}

void ChannelState::propose_shared_memory() {
  transport_.propose_shared_memory();
  update_reference();
}

void ChannelState::deliver(Unread unread) {
  if (unread.is_internal) {
    events.internal_message.emit(unread.message);
  } else if (!inbox_.empty() || !events.message.emit(unread.message)) {
    inbox_.push(std::move(unread));
    arrived_.notify_all();
  }
}

Message ChannelState::take_unread() {
  Message message = inbox_.take();
  wanted_.notify_all();
  return message;
}

Timer ChannelState::relieve() {
  const auto look = [self = shared_from_this()] {
    self->inbox_.check_for_neglect();
    self->wanted_.notify_all();
  };
  auto looks = set_interval(look, std::chrono::seconds(1));
  looks.unref();
  return looks;
}

Task<> ChannelState::emit_unread(std::shared_ptr<ChannelState> self) {
  co_await Yield();
  while (!self->inbox_.empty() && self->events.message.has_listeners()) self->events.message.emit(self->take_unread());
}

Task<std::optional<Message>> ChannelState::receive(std::shared_ptr<ChannelState> self) {
  if (self->inbox_.empty()) {
    if (Unread unread; self->decode_for_receiver(unread)) co_return std::move(unread.message);
    ++self->receivers_;
    self->update_reference();
    const ScopeExit leave([&] {
      --self->receivers_;
      self->update_reference();
    });
    while (self->inbox_.empty() && !self->closed_) co_await self->arrived_;
  }
  if (!self->inbox_.empty()) co_return self->take_unread();
  if (self->failure_) throw Error(*self->failure_);
  co_return std::nullopt;
}

void ChannelState::require_connected() const {
  if (!connected_) throw closed_channel();
}

bool ChannelState::send(const Value& value, const Handle& handle) {
  require_connected();
  try {
    if (handle) {
      transport_.outbox().send_handle(value, handle, nullptr);
      wanted_.notify_all();
      update_reference();
    } else {
      transport_.outbox().send(value);
    }
  } catch (const Error& error) {
    if (is_hang_up(error)) throw closed_channel();
    throw;
  }
  return transport_.outbox().queued() <= Stream::high_water_mark;
}

Task<bool> ChannelState::offer(std::shared_ptr<ChannelState> self, const Value& value, const Handle& handle) {
  const auto receipt = std::make_shared<Outbox::Receipt>();
  try {
    self->require_connected();
    self->transport_.outbox().send_handle(value, handle, receipt);
  } catch (const Error& error) {
    if (!is_hang_up(error)) throw;
    self->connected_ = false;
    co_return false;
  }
  self->wanted_.notify_all();
  self->update_reference();
  while (!receipt->taken) co_await receipt->known;
  co_return *receipt->taken;
}

Task<> ChannelState::drained(std::shared_ptr<ChannelState> self) {
  const bool holding = self->transport_.outbox().awaits_answer();
  while (self->transport_.outbox().awaits_answer()) co_await self->transport_.outbox().all_answered;
  if (holding && self->dropped_held_) throw closed_channel();
  try {
    co_await self->transport_.drained();
  } catch (const Error&) {
    throw closed_channel();
  }
}

Task<> ChannelState::disconnect(std::shared_ptr<ChannelState> self) {
  self->connected_ = false;
  co_await Yield();
  while (self->transport_.outbox().awaits_answer()) co_await self->transport_.outbox().all_answered;
  self->transport_.outbox().stream().end();
  self->close();
}

Task<> ChannelState::finish(std::shared_ptr<ChannelState> self) {
  if (self->closed_) co_return;
  self->transport_.shut_down_reading();
  self->wanted_.notify_all();
  self->update_reference();
  while (!self->closed_) co_await self->arrived_;
}

void ChannelState::close() {
  if (std::exchange(closed_, true)) return;
  connected_ = false;

  dropped_held_ = transport_.outbox().awaits_answer();
  transport_.outbox().abandon();
  update_reference();
  arrived_.notify_all();
  wanted_.notify_all();
  if (failure_) events.error.emit(*failure_);
  events.disconnect.emit();
}

void ChannelState::set_referenced(bool referenced) noexcept {
  referenced_ = referenced;
  update_reference();
}

void ChannelState::update_reference() noexcept {
  const bool listening = referenced_ && (receivers_ > 0 || events.message.has_listeners());
  transport_.set_referenced(!closed_ && (listening || transport_.is_reading_shut_down() || expects_internal()));
}

}  // namespace brood::detail
