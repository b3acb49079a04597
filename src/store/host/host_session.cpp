#include "store/host/host_session.hpp"

#include <brood/core/join.hpp>

#include "ipc/framing.hpp"

namespace brood::detail {

namespace {

std::size_t size_of_values(const Packet& request) {
  return (request.value ? request.value->size() : 0) + (request.expected ? request.expected->size() : 0);
}

}  // namespace

HostSession::HostSession(Stream stream, const Function<Backend&()>& find_backend)
    : stream_(std::move(stream)), find_backend_(&find_backend) {
  outgoing_.attach(stream_);
}

Task<> HostSession::serve(Task<> closing) {
  co_await race(read_requests(), std::move(closing));
  co_await answers_.wait();
  ears_.clear();
  write_packet({.op = Op::bye}, outgoing_.bytes());
  outgoing_.flush();
  try {
    co_await within(stream_.drained(), std::chrono::seconds(1));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has left.
  }
}

Task<> HostSession::read_requests() {
  FrameReader reader(Framing::advanced);
  try {
    while (const auto count = co_await stream_.read_into(reader.room())) {
      reader.commit(count);
      while (const auto frame = reader.next()) {
        answers_.add(answer(read_packet(*frame)));
        while ((is_full_ = bytes_in_flight_ > largest_backlog)) co_await answered_;
        if (outgoing_.backlog() <= largest_backlog) continue;
        outgoing_.flush();
        co_await stream_.drained();
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has left, or does not speak the protocol.
  }
}

Task<> HostSession::answer(Packet request) {
  const auto id = request.id;
  constexpr std::size_t overhead = 1024;
  constexpr std::size_t least_guess = std::size_t{64} << 10;
  const auto size = overhead + (request.is_read() ? std::max(last_answer_size_, least_guess) : size_of_values(request));
  bytes_in_flight_ += size;
  Packet answer;
  try {
    answer = co_await perform(std::move(request));
  } catch (const Error& error) {
    answer = packet_of(error);
    if (is_full_ && error.code() == std::errc::timed_out && Clock::now() >= refusing_until_) {
      refusal_ = answer;
      refusing_until_ = Clock::now() + std::chrono::seconds(1);
    }
  } catch (const std::exception& error) {
    answer = packet_of(Error(std::errc::io_error, "use", "the store", error.what()));
  }
  answer.id = id;
  if (answer.value) last_answer_size_ = answer.value->size();
  write_packet(answer, outgoing_.bytes());
  bytes_in_flight_ -= size;
  answered_.notify_all();
}

Task<Packet> HostSession::perform(Packet request) {
  auto& backend = (*find_backend_)();
  if (refusal_.op == Op::error && Clock::now() < refusing_until_) throw_if_error(refusal_);
  check_request(request);
  if (request.op == Op::hello && request.number != store_protocol_version)
    throw Error(std::errc::protocol_error, "use", "the store",
                "its host is another version of Brood; upgrade the older of the two");
  if (request.op == Op::subscribe)
    ears_.try_emplace(request.key, backend, request.key, [this](const Packet& news) { forward(news); });
  if (request.op == Op::unsubscribe) ears_.erase(request.key);
  if (request.op != Op::hello && request.op != Op::unsubscribe) return backend.perform(std::move(request));
  return []() -> Task<Packet> { co_return Packet(); }();
}

void HostSession::forward(const Packet& news) {
  if (news.op == Op::gap || (missed_.empty() && outgoing_.backlog() < largest_backlog)) {
    write_packet(news, outgoing_.bytes());
    return;
  }
  ++missed_[news.key];
  if (!catching_up_.pending()) catching_up_ = report_gaps();
}

Task<> HostSession::report_gaps() {
  outgoing_.flush();
  try {
    co_await stream_.drained();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has left.
  }
  for (const auto& [topic, count] : std::exchange(missed_, {}))
    write_packet({.op = Op::gap, .number = count, .key = topic}, outgoing_.bytes());
}

}  // namespace brood::detail
