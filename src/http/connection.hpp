#pragma once

#include "http/exchange.hpp"
#include "io/client_ledger.hpp"

namespace brood::detail {

class HttpServer;

/// One client: reads its requests, has the handler answer them one at a time, and sends the answers in order.
class HttpConnection : public Link {
 public:
  HttpConnection(HttpServer& server, Stream stream);
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;
  ~HttpConnection();

  Task<> serve();
  /// Called now and then by the server, which is cheaper than a timer for each connection.
  void check_deadlines(Duration now);

  // For `Request` and `Response`:

  /// Appends at least one byte, unless the body has ended.
  Task<> read_body(std::string& body);
  bool write_body(std::string_view bytes, bool is_last);
  Task<> drain_response();
  http::Upgraded upgrade(std::string_view protocol, std::weak_ptr<Event<>> going_away);
  [[nodiscard]] Address remote_address() const { return stream_.remote_address(); }
  [[nodiscard]] bool client_has_left() const noexcept { return input_ended_ || broken_; }

 private:
  /// What the connection waits for from its client, and so which time limit applies.
  enum class Awaiting : std::uint8_t { nothing, first_request, next_request, rest_of_head, body, hang_up };

  void await(Awaiting what) noexcept;
  [[nodiscard]] Duration limit_for(Awaiting what) const noexcept;
  void note_request() noexcept;
  [[nodiscard]] ClientLedger::Use use() const noexcept;
  bool parse_head();
  Task<> serve_requests();
  Task<bool> wait_for_head();
  Task<bool> answer_request();
  Task<> wait_for_handler(Task<> handling);
  bool recover_from(const std::exception_ptr& error);
  void answer_with(int status, std::string_view reason);
  Task<> skip_body();
  Task<> close_gracefully();

  void receive();
  Task<> read_ahead();
  /// Sends what has been gathered, and then `large`.
  void flush(std::string_view large = {}) noexcept;
  Task<> drain();
  void end_if_last();
  void end_input() noexcept;
  void break_off() noexcept;

  HttpServer* server_;
  Stream stream_;
  std::unique_ptr<Exchange> exchange_;
  /// Runs while a handler waits: to fetch its body, and to notice a client that leaves.
  Task<> reading_ahead_;
  Condition input_changed_;
  Duration awaiting_since_{};
  Duration output_moved_at_{};
  std::size_t sent_ = 0;
  std::size_t taken_at_last_check_ = 0;
  std::uint32_t counted_in_round_ = 0;
  bool was_used_ = false;
  bool pipelines_ = false;
  Awaiting awaiting_ = Awaiting::nothing;
  bool input_ended_ = false;
  bool timed_out_ = false;
  /// Nothing more can be sent.
  bool broken_ = false;
  bool handler_waits_ = false;
};

}  // namespace brood::detail
