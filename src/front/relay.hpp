#pragma once

#include "http/wire/message_parser.hpp"

namespace brood::detail::front {

/// Follows one client's requests and their responses, with no I/O, to find where each ends. The bytes pass unchanged.
///
/// What it cannot follow, it passes on raw for the rest of the connection, so that the worker's own parser judges it.
/// That is safe because a connection to a worker never carries a second client.
class Relay {
 public:
  /// How much of a request is kept, so that it can be sent again.
  static constexpr std::size_t longest_replay = std::size_t{64} << 10;

  /// For a new client. With an address, each request has that added to its `X-Forwarded-For`. None may then pass raw,
  /// so `receive` and `next_request` throw a `Rejection` instead.
  void start(std::optional<std::string_view> forwarded_for);

  void receive(std::string_view from_client);
  /// The bytes of the present request that have not been taken yet. Good until the next call.
  std::string_view take_unsent() noexcept;
  /// Whether what has been taken can all be taken again, after `rewind`.
  [[nodiscard]] bool can_rewind() const noexcept { return is_whole_ && !is_answered_; }
  void rewind() noexcept { taken_ = 0; }

  /// What to send the client for these bytes of the worker's. Good until the next call. With `should_close`, a head is
  /// made to say that the connection ends, unless the client has sent more.
  std::string_view relay(std::string_view from_worker, bool should_close);
  /// The start of a response's head, which `relay` has yet to give.
  [[nodiscard]] std::string_view held_back() const noexcept { return has_response_ ? std::string_view() : unparsed_; }
  /// Once `is_finished`.
  void next_request();

  [[nodiscard]] bool is_empty() const noexcept { return input_.empty() && is_whole_; }
  [[nodiscard]] std::size_t taken() const noexcept { return taken_; }
  /// Received and not taken, with any requests behind this one.
  [[nodiscard]] std::size_t backlog() const noexcept { return input_.size() - taken_; }
  [[nodiscard]] bool has_request() const noexcept { return request_.has_head() || is_request_raw_; }
  [[nodiscard]] const MessageHead& request() const noexcept { return request_.head(); }
  [[nodiscard]] bool is_safe_to_repeat() const noexcept;
  [[nodiscard]] bool is_answered() const noexcept { return is_answered_; }
  /// Null until the final one, or a 101, has come.
  [[nodiscard]] const MessageHead* response() const noexcept;
  /// Everything from the worker now passes raw. So does everything from the client, unless that would skip its address.
  [[nodiscard]] bool is_tunnel() const noexcept { return is_tunnel_; }
  [[nodiscard]] bool is_event_stream() const noexcept;
  [[nodiscard]] bool is_finished() const noexcept;
  [[nodiscard]] bool keeps_alive() const noexcept;
  /// Whether the client has said that it will send nothing more.
  [[nodiscard]] bool was_last_request() const noexcept { return is_request_done() && !request().keep_alive; }

 private:
  static constexpr std::size_t longest_request_head = std::size_t{64} << 10;
  static constexpr std::size_t longest_response_head = std::size_t{256} << 10;

  void follow_request();
  void follow_request_head();
  std::string_view relay_heads(std::string_view bytes, bool should_close);
  void follow_response_body(std::string_view bytes);
  void become_tunnel(bool is_upgrade = false) noexcept;
  [[nodiscard]] bool is_request_done() const noexcept { return request_.is_done() && !is_request_raw_; }

  MessageParser<true> request_{longest_request_head};
  ResponseParser response_{longest_response_head};
  std::optional<std::string_view> forwarded_for_;
  /// From the start of the present request, unless that has been dropped.
  std::string input_;
  std::size_t parsed_ = 0;
  std::size_t taken_ = 0;
  /// Of the response: a head that is not whole yet, or bytes that have been relayed but not parsed.
  std::string unparsed_;
  /// Backs what `relay` returns, when that is not what it was given.
  std::string output_;
  bool is_whole_ = true;
  bool is_request_raw_ = false;
  bool is_answered_ = false;
  bool has_response_ = false;
  bool is_tunnel_ = false;
  /// The connection is to end after this response, whatever the worker has said.
  bool must_close_ = false;
};

}  // namespace brood::detail::front
