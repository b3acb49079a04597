#include "store/host/host_session.hpp"

#include <brood/core/join.hpp>

#include "base/scope_exit.hpp"
#include "ipc/framing.hpp"

namespace brood::detail {

namespace {

/// Answers up to this size are bounded by the number of reads in flight.
constexpr std::size_t small_answer = std::size_t{64} << 10;
/// A write waits for more than these, since reads that it has passed cannot be postponed. Waiting for every one would
/// slow a busy key to one call for each sync.
constexpr std::size_t most_reads_before_write = 8;
/// Of what a client has left unread, with the answers that cannot be postponed.
constexpr std::size_t most_unread = std::size_t{128} << 20;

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
  asking_again_.cancel();
  ears_.clear();
  write_packet({.op = Op::bye}, outgoing_.bytes());
  outgoing_.flush();
  co_await ignoring_failure(within(stream_.drained(), std::chrono::seconds(1)));
}

Task<> HostSession::read_requests() {
  FrameReader reader(Framing::advanced);
  try {
    while (const auto count = co_await stream_.read_into(reader.room())) {
      reader.commit(count);
      while (const auto frame = reader.next()) {
        auto request = read_packet(*frame);
        while (!postponed_.empty() || (request.is_write() && reads_.count(request.key) > most_reads_before_write))
          co_await answered_;
        answers_.add(answer(std::move(request)));
        while ((is_full_ = bytes_in_flight_ > largest_backlog)) co_await answered_;
        if (outgoing_.backlog() <= largest_backlog) continue;
        outgoing_.flush();
        co_await stream_.drained();
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has left, or does not speak the protocol.
  }
}

// The size of an answer is known only once it has come, so one that finds no room is dropped, and asked for later.
Task<> HostSession::answer(Packet request) {
  constexpr std::size_t overhead = 1024;
  const auto id = request.id;
  const bool is_read = request.is_read();
  const auto size = overhead + (is_read ? std::max(last_answer_size_, small_answer) : size_of_values(request));
  if (request.is_write()) {
    for (auto [read, end] = reads_.equal_range(request.key); read != end; ++read) read->second = true;
  }
  auto kept = is_read ? request : Packet();
  auto asking = outcome_of(std::move(request));
  const auto read = is_read && asking.pending() ? reads_.emplace(kept.key, false) : reads_.end();
  bytes_in_flight_ += size;
  const ScopeExit on_answered([&] {
    if (read != reads_.end()) reads_.erase(read);
    bytes_in_flight_ -= size;
    answered_.notify_all();
  });
  auto answer = co_await asking;

  if (is_read) last_answer_size_ = size_of_values(answer);
  if (is_read && last_answer_size_ > small_answer && outgoing_.backlog() > largest_backlog) {
    if (read == reads_.end() || !read->second) {
      postponed_.push_back(std::move(kept));
      if (!asking_again_.pending()) asking_again_ = ask_again();
      co_return;
    }
    if (outgoing_.backlog() > most_unread) {
      answer = packet_of(Error(std::errc::no_buffer_space, "read", "the store",
                               "128 MiB of answers are unread; await some reads before writing to their keys"));
    }
  }
  answer.id = id;
  write_packet(answer, outgoing_.bytes());
}

Task<> HostSession::ask_again() {
  co_await Yield();
  for (; !postponed_.empty(); postponed_.pop_front()) {
    outgoing_.flush();
    co_await ignoring_failure(stream_.drained());
    auto asking = answer(postponed_.front());
    co_await asking;
  }
  answered_.notify_all();
}

Task<Packet> HostSession::outcome_of(Packet request) {
  try {
    co_return co_await perform(std::move(request));
  } catch (const Error& error) {
    if (is_full_ && error.code() == std::errc::timed_out && Clock::now() >= refusing_until_) {
      refusal_ = packet_of(error);
      refusing_until_ = Clock::now() + std::chrono::seconds(1);
    }
    co_return packet_of(error);
  } catch (const std::exception& error) {
    co_return packet_of(Error(std::errc::io_error, "use", "the store", error.what()));
  }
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
  co_await ignoring_failure(stream_.drained());
  for (const auto& [topic, count] : std::exchange(missed_, {}))
    write_packet({.op = Op::gap, .number = count, .key = topic}, outgoing_.bytes());
}

}  // namespace brood::detail
