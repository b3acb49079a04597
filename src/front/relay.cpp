#include "front/relay.hpp"

namespace brood::detail::front {

void Relay::start(std::optional<std::string_view> forwarded_for) {
  forwarded_for_ = forwarded_for;
  // Otherwise it is as `next_request` left it.
  if (is_empty() && !is_answered_) return;
  parsed_ = input_.size();
  next_request();
}

void Relay::next_request() {
  input_.erase(0, std::exchange(parsed_, 0));
  taken_ = 0;
  unparsed_.clear();
  request_.next_message();
  is_whole_ = true;
  is_request_raw_ = is_answered_ = has_response_ = is_tunnel_ = must_close_ = false;
  follow_request();
}

void Relay::receive(std::string_view from_client) {
  if (const auto spent = std::min(taken_, parsed_); spent > 0 && (taken_ > longest_replay || is_answered_)) {
    input_.erase(0, spent);
    parsed_ -= spent;
    taken_ -= spent;
    is_whole_ = false;
  }
  input_.append(from_client);
  follow_request();
}

void Relay::follow_request() {
  try {
    if (!is_request_raw_ && !request_.has_head()) follow_request_head();
    if (!is_request_raw_ && request_.has_head())
      parsed_ += request_.read_body(std::string_view(input_).substr(parsed_));
  } catch (const Rejection&) {
    if (forwarded_for_) throw;
    is_request_raw_ = true;
  }
  // Node gives what follows an upgrade's head to the app at once, which may need it to answer.
  is_request_raw_ |= !forwarded_for_ && request_.is_done() && request().is_upgrade && parsed_ < input_.size();
  if (is_request_raw_) parsed_ = input_.size();
}

void Relay::follow_request_head() {
  parsed_ += request_.read_head(std::string_view(input_).substr(parsed_));
  // A spare line break after a body is not the start of a request.
  if (!request_.has_begun() && taken_ == 0) input_.erase(0, std::exchange(parsed_, 0));
  if (!request_.has_head() || !forwarded_for_) return;
  const auto head = request().with_added("X-Forwarded-For", *forwarded_for_);
  input_.replace(0, std::exchange(parsed_, head.size()), head);
}

// Until the request is done, what the parser has left is the start of a chunk, which the worker may be waiting for.
std::string_view Relay::take_unsent() noexcept {
  const auto end = request_.is_done() ? parsed_ : input_.size();
  const auto start = std::exchange(taken_, std::max(taken_, end));
  return std::string_view(input_).substr(start, taken_ - start);
}

std::string_view Relay::relay(std::string_view from_worker, bool should_close) {
  is_answered_ = true;
  if (is_tunnel_) return from_worker;
  if (has_response_) {
    follow_response_body(from_worker);
    return from_worker;
  }
  if (!unparsed_.empty()) from_worker = output_ = std::exchange(unparsed_, {}).append(from_worker);
  try {
    return relay_heads(from_worker, should_close);
  } catch (const Rejection&) {
    become_tunnel();
    return from_worker;
  }
}

std::string_view Relay::relay_heads(std::string_view bytes, bool should_close) {
  std::size_t start = 0;
  std::size_t end = 0;
  const auto& head = response_.head();
  do {
    start = end;
    response_.next_message(request().method() == "HEAD");
    end += response_.read_head(bytes.substr(start));
    if (!response_.has_head()) {
      unparsed_ = bytes.substr(start);
      return bytes.substr(0, start);
    }
  } while (head.status < 200 && head.status != 101);
  has_response_ = true;
  if (head.status == 101 || (head.status / 100 == 2 && request().method() == "CONNECT")) {
    become_tunnel(true);
    return bytes;
  }
  follow_response_body(bytes.substr(end));
  if (!should_close || !head.keep_alive || is_tunnel_ || (request_.is_done() && backlog() > 0)) return bytes;
  must_close_ = true;
  return output_ = std::string(bytes.substr(0, start)).append(head.with_close()).append(bytes.substr(end));
}

void Relay::follow_response_body(std::string_view bytes) {
  try {
    if (unparsed_.empty()) {
      unparsed_ = bytes.substr(response_.read_body(bytes));
    } else {
      unparsed_.erase(0, response_.read_body(unparsed_.append(bytes)));
    }
    // The worker has sent more than it announced.
    if (!response_.is_done() || unparsed_.empty()) return;
    must_close_ = true;
    if (!forwarded_for_) become_tunnel();
  } catch (const Rejection&) {
    become_tunnel();
  }
}

void Relay::become_tunnel(bool is_upgrade) noexcept {
  is_tunnel_ = true;
  // A response that cannot be parsed must not let later requests pass without their client's address.
  if (forwarded_for_ && !is_upgrade) return;
  is_request_raw_ = true;
  parsed_ = input_.size();
}

bool Relay::is_safe_to_repeat() const noexcept {
  return !is_request_raw_ && (request().method() == "GET" || request().method() == "HEAD");
}

const MessageHead* Relay::response() const noexcept { return has_response_ ? &response_.head() : nullptr; }

bool Relay::is_event_stream() const noexcept {
  return has_response_ && response_.head().find("Content-Type").value_or("").starts_with("text/event-stream");
}

// A worker that answers early and keeps the connection still reads the rest of the request.
bool Relay::is_finished() const noexcept {
  if (is_tunnel_ || !has_response_ || !response_.is_done()) return false;
  return is_request_done() || !response_.head().keep_alive || must_close_;
}

bool Relay::keeps_alive() const noexcept {
  return is_request_done() && request().keep_alive && response_.head().keep_alive && !must_close_;
}

}  // namespace brood::detail::front
