#pragma once

#include <deque>

#include <brood/core/task_group.hpp>

#include "store/backend.hpp"
#include "store/outgoing.hpp"

namespace brood::detail {

/// A host's side of one client's connection. A client that stops reading holds up nobody else, and costs only so
/// much memory.
class HostSession {
 public:
  /// `find_backend` throws why this host cannot serve.
  HostSession(Stream stream, const Function<Backend&()>& find_backend);
  HostSession(const HostSession&) = delete;
  HostSession& operator=(const HostSession&) = delete;
  ~HostSession() { stream_.destroy(); }

  /// Until the client leaves or `closing` finishes. Every request that has been acted on is answered first.
  Task<> serve(Task<> closing);

 private:
  Task<> read_requests();
  Task<> answer(Packet request);
  Task<Packet> outcome_of(Packet request);
  Task<Packet> perform(Packet request);
  Task<> ask_again();
  void forward(const Packet& news);
  Task<> report_gaps();

  Stream stream_;
  const Function<Backend&()>* find_backend_;
  Outgoing outgoing_;
  std::map<std::string, Backend::Ear> ears_;
  /// By topic, while the client is behind.
  std::map<std::string, double> missed_;
  Task<> catching_up_;
  /// Of the requests that are unanswered, with a guess at the answers to reads.
  std::size_t bytes_in_flight_ = 0;
  std::size_t last_answer_size_ = 0;
  /// By key, for each read that is unanswered, whether this client has written to the key since.
  std::multimap<std::string, bool> reads_;
  /// Reads whose answers came while the client was behind. No further request is taken until they have been answered.
  std::deque<Packet> postponed_;
  /// When Redis has been away for the whole time-out, so have the requests that this was too full to take.
  bool is_full_ = false;
  Packet refusal_;
  Clock::time_point refusing_until_;
  Condition answered_;
  Task<> asking_again_;
  TaskGroup answers_;
};

}  // namespace brood::detail
