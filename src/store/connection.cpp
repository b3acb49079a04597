#include "store/connection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/seconds.hpp"

namespace brood::detail {
namespace {

constexpr int ticks_per_timeout = 10;

}  // namespace

bool may_pass(const Error& error) noexcept {
  using enum std::errc;
  constexpr std::array lasting{permission_denied, protocol_error,   not_connected,
                               not_supported,     invalid_argument, message_size};
  return std::ranges::find(lasting, error.code()) == lasting.end();
}

Connection::Call::Call(Connection& connection) : slot(connection.add_call(*this)) {
  if (!connection.connecting_.pending()) connection.connecting_ = connection.stay_connected();
}

Connection::Call::~Call() {
  if (slot != nullptr) *slot = nullptr;
}

Connection::~Connection() {
  connecting_.cancel();
  outgoing_.flush();
  stream_.destroy();
  fail_calls(Error(std::errc::operation_canceled, "use", peer_, "the connection has been closed"));
}

void Connection::check_backlog(std::size_t size) const {
  if (size > Stream::queue_limit / 2)
    throw Error(std::errc::no_buffer_space, "use", peer_, "256 MiB of calls are unsent; await some before making more");
}

ByteBuffer& Connection::requests() {
  check_backlog(outgoing_.backlog());
  return outgoing_.bytes();
}

Connection::Call** Connection::add_call(Call& call) {
  if (!watchdog_) watchdog_ = set_interval([this] { on_tick(); }, timeout_ / ticks_per_timeout);
  if (slots_.empty()) {
    watchdog_->ref();
    silent_ticks_ = 0;
  }
  return &slots_.emplace_back(Slot{&call, false}).call;
}

Connection::Call* Connection::take_call(std::uint32_t id) {
  const std::uint32_t index = id - static_cast<std::uint32_t>(first_serial_);
  if (index >= slots_.size() || slots_[index].is_answered)
    throw Error(std::errc::protocol_error, "use", peer_, "it answers what nobody asked");
  auto* const call = std::exchange(slots_[index], {nullptr, true}).call;
  for (; !slots_.empty() && slots_.front().is_answered; ++first_serial_) slots_.pop_front();
  if (slots_.empty() && watchdog_) watchdog_->unref();
  if (call == nullptr) return nullptr;
  call->slot = nullptr;
  call->settled.notify_all();
  return call;
}

Task<> Connection::stay_connected() {
  constexpr Duration longest_pause = std::chrono::milliseconds(200);
  for (Duration pause{}; !slots_.empty(); pause = std::min(pause * 2 + std::chrono::milliseconds(1), longest_pause)) {
    if (pause > Duration::zero()) co_await sleep(pause);
    try {
      stream_ = co_await protocol_->open();
      stream_.unref();
      outgoing_.attach(stream_);
      last_failure_.clear();
      note_progress();
      pause = {};
      co_await protocol_->read_answers(stream_);
      throw Error(std::errc::connection_reset, "use", peer_, "it has closed the connection");
    } catch (const Error& error) {
      if (is_open() && error.code() == std::errc::resource_unavailable_try_again) {
        drop(std::nullopt);
      } else if (is_open() && error.code() != std::errc::interrupted) {
        drop(Error(std::errc::connection_reset, "use", peer_, fmt::format("{}; {}", error.cause(), outcome_unknown)));
      } else if (is_open() || !may_pass(error)) {
        drop(error);
      } else {
        last_failure_ = error.what();
      }
    }
  }
}

void Connection::on_tick() {
  if (slots_.empty()) {
    watchdog_.reset();
    return;
  }
  if (stream_.queued() < std::exchange(last_queued_, stream_.queued())) note_progress();
  if (++silent_ticks_ <= ticks_per_timeout) return;
  const auto detail = is_open() ? std::string(outcome_unknown) : std::exchange(last_failure_, {});
  connecting_.cancel();
  drop(Error(std::errc::timed_out, "reach", peer_,
             fmt::format("no answer in {} s{}{}", in_seconds(timeout_), detail.empty() ? "" : "; ", detail)));
}

void Connection::fail_calls(const Error& error) noexcept {
  const auto failure = std::make_exception_ptr(error);
  while (!slots_.empty()) {
    if (auto* call = take_call(static_cast<std::uint32_t>(first_serial_))) call->error = failure;
  }
}

void Connection::drop(const std::optional<Error>& error) {
  const bool was_open = is_open();
  outgoing_.reset();
  std::exchange(stream_, {}).destroy();
  if (error) fail_calls(*error);
  if (was_open) lost.emit();
}

}  // namespace brood::detail
