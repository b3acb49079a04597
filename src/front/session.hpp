#pragma once

#include "front/frontend.hpp"
#include "front/relay.hpp"
#include "front/upstream.hpp"

namespace brood::detail::front {

class DispatchThread;

/// One client's connection. Its requests go to workers one at a time, each over a connection that is this client's
/// alone.
///
/// The connection that carried the last request stands for the client at its worker. If the worker closes that one, as
/// at its keep-alive time-out, the client is closed too. So the app's own time-outs hold.
class Session : public Link, public std::enable_shared_from_this<Session> {
 public:
  /// Throws if the client has gone already. Only one that has been served before has a `keep_alive` time.
  Session(DispatchThread& thread, std::shared_ptr<Frontend::View> view, Fd client, std::optional<Duration> keep_alive);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Until the connection has closed.
  static Task<> serve(std::shared_ptr<Session> self);

  /// Its request has been with a worker for a moment, with no sign that it was read.
  void check_unread(Clock::time_point now);
  /// The worker has closed its end, or has died.
  void on_far_end_closed(Upstream& upstream);
  /// Called now and then, and when the roster has changed. It keeps every time limit.
  void review(Clock::time_point now);
  /// Closes the connections to workers that it is not using.
  void close_idle_upstreams();

  /// Whether it would be left unserved if every worker were retired now.
  [[nodiscard]] bool needs_a_worker(Clock::time_point now) const noexcept;
  [[nodiscard]] const Frontend& frontend() const noexcept { return *view_->frontend; }

 private:
  enum class Phase : std::uint8_t {
    idle,
    reading_head,
    queued,
    /// It could not be sent, and the next `review` tries again.
    paused,
    forwarding,
    /// A program has hung up without an answer, and may be about to be found dead.
    in_doubt,
    /// What is left to send is being sent.
    closing,
    closed,
  };

  /// One request's way to its answer.
  struct Attempt {
    Ticket ticket{};
    Clock::time_point sent_at{};
    /// How often a worker has turned it away unread.
    int refusals = 0;
    bool was_retried = false;
    bool is_counted = false;
  };

  static constexpr std::size_t most_upstreams = 16;

  // In session.cpp: the client's side.
  void receive();
  void advance();
  void on_client_end();
  bool send_to_client(std::string_view bytes);
  Task<> client_drained();
  void answer_with(int status, std::string_view reason);
  void count(int status);
  void end_exchange();
  void finish();
  Task<> close_when_sent(bool may_send_more);
  void release_all();
  void close();

  // In session_dispatch.cpp: finding a worker.
  void begin_exchange();
  void dispatch(bool is_new = false);
  void enqueue(bool is_new);
  void forward(Claim claim);
  bool connect_to(const std::shared_ptr<Backend>& backend, Clock::time_point now);
  bool take_back();
  void after_refusal();
  void after_death();

  // In session_upstream.cpp: the worker's side.
  static Task<> read_upstream(std::shared_ptr<Session> self, std::shared_ptr<Upstream> upstream);
  void send_to_worker();
  void on_response(std::string_view bytes);
  void on_unasked_bytes(Upstream& upstream, std::string_view bytes);
  void on_upstream_end(Upstream& upstream);
  bool recover_request(Upstream& upstream);
  void on_hang_up();
  void drop(Upstream& upstream);
  [[nodiscard]] bool is_using(const Upstream& upstream) const noexcept {
    return phase_ == Phase::forwarding && &upstream == current_.get();
  }
  [[nodiscard]] bool is_sending_clients_away() const { return view_->roster().idle_grace.has_value(); }

  // In session_review.cpp: time limits.
  void review_upstreams(Clock::time_point now);
  void review_idle(Clock::time_point now);
  void review_head(Clock::time_point now);
  void review_wait(Clock::time_point now);
  void review_doubt(Clock::time_point now);
  void review_output(Clock::time_point now);

  DispatchThread* thread_;
  std::shared_ptr<Frontend::View> view_;
  Stream client_;
  std::string host_;
  /// The client's and the server's, as a backend's channel has them.
  std::string addresses_;
  /// Null while it is idle.
  std::unique_ptr<Relay> relay_;
  Attempt attempt_;
  Claim claim_;
  std::vector<std::shared_ptr<Upstream>> upstreams_;
  /// The one that was last sent a request, unless it has closed.
  std::shared_ptr<Upstream> current_;
  /// There may be a reason to read from the client again.
  Condition changed_;
  Task<> closing_;
  /// When it entered a phase that has a time limit.
  Clock::time_point since_ = Clock::now();
  Clock::time_point output_moved_at_ = since_;
  std::size_t output_left_ = 0;
  /// How long it may be idle, as its first response has said. None until a worker has seen it.
  std::optional<Duration> keep_alive_;
  Phase phase_ = Phase::idle;
  bool has_input_ended_ = false;
  /// Its input ended so long after its request that it cannot be waiting for the answer.
  bool has_left_ = false;
  /// Only of a tunnel, whose other direction stays open.
  bool has_output_ended_ = false;
};

}  // namespace brood::detail::front
