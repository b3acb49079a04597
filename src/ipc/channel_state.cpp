#include "ipc/channel_state.hpp"

#include <sys/socket.h>

#include "base/scope_exit.hpp"
#include "core/loop.hpp"
#include "ipc/handle_envelope.hpp"
#include "ipc/shared_memory_stream.hpp"

namespace brood::detail {
namespace {

/// Reads that follow each other within this time make a socket busy.
constexpr auto busy_gap = std::chrono::microseconds(30);

bool is_hang_up(const Error& error) {
  return error.code() == std::errc::connection_reset || error.code() == std::errc::broken_pipe;
}

Error closed_channel() { return {std::errc::broken_pipe, "send", "a message", "the channel is closed"}; }

}  // namespace

ChannelState::ChannelState(Stream stream, Serialization mode)
    : socket_(std::move(stream)), reader_(node_framing(mode)), outbox_(socket_, node_framing(mode)) {
  busy_socket_.stream = &socket_;
  socket_.accept_descriptors();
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
  channel.socket_.destroy();
  channel.shared_memory_.destroy();
  channel.close();
}

/// False at the end of the stream, or on a failure.
Task<bool> ChannelState::read_more() {
  while (inbox_bytes_ > inbox_limit() && !peer_exited_ && !closed_) {
    co_await wanted_;
  }
  if (source_ == &socket_) {
    const auto now = Clock::now();
    if (now - std::exchange(busy_socket_.last_read, now) < busy_gap) Loop::current().watch_memory(busy_socket_);
  }
  try {
    const auto count = co_await source_->read_into(reader_.room());
    reader_.commit(count);
    co_return count > 0;
  } catch (const Error& error) {
    if (!is_hang_up(error)) failure_ = error;
  }
  co_return false;
}

/// The next message that is not the channel's own business. False if more bytes are needed, or on a failure.
bool ChannelState::decode_next(Unread& unread) {
  // After a disconnect, reading goes on only because closing with bytes unread would reset the connection.
  if (closed_) reader_.clear();
  if (left_for_reader_) {
    unread = *std::exchange(left_for_reader_, std::nullopt);
    return true;
  }
  if (failure_) return false;
  try {
    while (const auto frame = reader_.next()) {
      unread.message.value = reader_.decode(*frame);
      unread.size = frame->size() + sizeof(Unread);
      unread.is_internal = !internal_command(unread.message.value).empty();
      if (!unread.is_internal) return true;
      if (handle_internal(unread.message)) continue;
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

/// False if a message for the program remains, as inside an envelope.
bool ChannelState::handle_internal(Message& message) {
  const Value& value = message.value;
  const auto command = internal_command(value);
  if (command == "NODE_HANDLE") {
    Fd fd = source_->take_descriptor();
    reply(Object{{"cmd", fd ? "NODE_HANDLE_ACK" : "NODE_HANDLE_NACK"}});
    if (!fd) return true;
    const Value& envelope = inner_envelope(value);
    const Value& key = envelope["key"];
    message =
        open_envelope(envelope, std::move(fd), key.is<std::string>() ? census_.admit(key.get<std::string>()) : nullptr);
    return false;
  }
  if (command == "NODE_HANDLE_ACK" || command == "NODE_HANDLE_NACK") {
    try {
      outbox_.on_answer(command == "NODE_HANDLE_ACK");
    } catch (const Error& error) {
      if (!is_hang_up(error)) throw;  // What the peer sent before it left is still to be read.
    }
    update_reference();
  } else if (command == "NODE_SOCKET_GET_COUNT") {
    reply(Object{{"cmd", "NODE_SOCKET_COUNT"},
                 {"key", value["key"]},
                 {"count", census_.count(value["key"].get<std::string>())}});
  } else if (command == "NODE_SOCKET_NOTIFY_CLOSE") {
    census_.when_all_closed(value["key"].get<std::string>(), [weak = weak_from_this(), key = value["key"]] {
      if (const auto self = weak.lock()) self->reply(Object{{"cmd", "NODE_SOCKET_ALL_CLOSED"}, {"key", key}});
    });
  } else if (command == "NODE_BROOD_SHARE") {
    on_shared_memory_proposed();
  } else if (command == "NODE_BROOD_SWITCH" && shared_memory_) {
    source_ = &shared_memory_;
    reader_.set_framing(Framing::advanced);
    write_to_shared_memory();
  } else {
    return false;
  }
  return true;
}

// The socket serves just as well, so a failure to set up shared memory, or to accept it, is no error.
void ChannelState::propose_shared_memory() {
  try {
    auto [stream, invitation] = create_shared_memory_stream();
    outbox_.send_at_once(Object{{"cmd", "NODE_BROOD_SHARE"}}, std::move(invitation));
    shared_memory_ = std::move(stream);
    update_reference();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

void ChannelState::on_shared_memory_proposed() {
  Fd invitation = source_->take_descriptor();
  if (!invitation || shared_memory_ || !connected_) return;
  try {
    shared_memory_ = join_shared_memory_stream(std::move(invitation));
  } catch (const Error&) {
    return;
  }
  if (peer_exited_) shutdown(shared_memory_.fd(), SHUT_RD);
  update_reference();
  write_to_shared_memory();
}

void ChannelState::write_to_shared_memory() {
  if (&outbox_.stream() == &shared_memory_) return;
  reply(Object{{"cmd", "NODE_BROOD_SWITCH"}});
  outbox_.switch_to(shared_memory_);
}

void ChannelState::reply(const Value& value) noexcept {
  try {
    outbox_.send_at_once(value);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the peer has left, and the reader will notice.
  }
}

void ChannelState::deliver(Unread unread) {
  if (unread.is_internal) {
    events.internal_message.emit(unread.message);
  } else if (!inbox_.empty() || !events.message.emit(unread.message)) {
    inbox_bytes_ += unread.size;
    inbox_.push_back(std::move(unread));
    arrived_.notify_all();
  }
}

Message ChannelState::take_unread() {
  Message message = std::move(inbox_.front().message);
  inbox_bytes_ -= inbox_.front().size;
  inbox_.pop_front();
  was_read_lately_ = true;
  is_neglected_ = false;
  wanted_.notify_all();
  return message;
}

Timer ChannelState::relieve() {
  const auto look = [self = shared_from_this()] {
    self->is_neglected_ = !std::exchange(self->was_read_lately_, false);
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
      outbox_.send_handle(value, handle, nullptr);
      wanted_.notify_all();
      update_reference();
    } else {
      outbox_.send(value);
    }
  } catch (const Error& error) {
    if (is_hang_up(error)) throw closed_channel();
    throw;
  }
  return outbox_.queued() <= Stream::high_water_mark;
}

Task<bool> ChannelState::offer(std::shared_ptr<ChannelState> self, const Value& value, const Handle& handle) {
  const auto receipt = std::make_shared<Outbox::Receipt>();
  try {
    self->require_connected();
    self->outbox_.send_handle(value, handle, receipt);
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
  const bool holding = self->outbox_.awaits_answer();
  while (self->outbox_.awaits_answer()) co_await self->outbox_.all_answered;
  if (holding && self->dropped_held_) throw closed_channel();
  try {
    co_await self->socket_.drained();
    if (self->shared_memory_) co_await self->shared_memory_.drained();
  } catch (const Error&) {
    throw closed_channel();
  }
}

Task<> ChannelState::disconnect(std::shared_ptr<ChannelState> self) {
  self->connected_ = false;
  co_await Yield();
  while (self->outbox_.awaits_answer()) co_await self->outbox_.all_answered;
  self->outbox_.stream().end();
  self->close();
}

Task<> ChannelState::finish(std::shared_ptr<ChannelState> self) {
  if (self->closed_) co_return;
  self->peer_exited_ = true;
  for (const Stream* stream : {&self->socket_, &self->shared_memory_}) {
    if (*stream) shutdown(stream->fd(), SHUT_RD);
  }
  self->wanted_.notify_all();
  self->update_reference();
  while (!self->closed_) co_await self->arrived_;
}

void ChannelState::close() {
  if (std::exchange(closed_, true)) return;
  connected_ = false;

  dropped_held_ = outbox_.awaits_answer();
  outbox_.abandon();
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
  const bool needed = !closed_ && (listening || peer_exited_ || expects_internal());
  for (Stream* stream : {&socket_, &shared_memory_}) needed ? stream->ref() : stream->unref();
}

}  // namespace brood::detail
