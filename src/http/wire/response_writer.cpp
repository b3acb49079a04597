#include "http/wire/response_writer.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <ctime>

#include <brood/base/error.hpp>

namespace brood::detail {
namespace {

[[noreturn]] void throw_bad_response(std::string_view cause) {
  throw Error(std::errc::invalid_argument, "write", "a response", cause);
}

/// Formatted once a second. Not with strftime, whose names follow the host's locale.
std::string_view date_line() {
  static constexpr std::array days{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
  static constexpr std::array months{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                     "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  thread_local std::time_t formatted_at = 0;
  thread_local std::string line;
  if (const auto now = std::time(nullptr); std::exchange(formatted_at, now) != now) {
    std::tm utc{};
    (void)gmtime_r(&now, &utc);
    line = fmt::format(
        "Date: {}, {:02} {} {} {:02}:{:02}:{:02} GMT\r\n", days.at(static_cast<std::size_t>(utc.tm_wday)), utc.tm_mday,
        months.at(static_cast<std::size_t>(utc.tm_mon)), utc.tm_year + 1900, utc.tm_hour, utc.tm_min, utc.tm_sec);
  }
  return line;
}

}  // namespace

void ResponseWriter::start(const MessageHead& request) noexcept {
  is_http10_ = request.is_http10;
  is_head_request_ = request.method() == "HEAD";
  keep_alive_ = request.keep_alive;
  chunked_ = has_head_ = has_ended_ = false;
  start_over();
}

void ResponseWriter::start_over() noexcept {
  headers_.clear();
  length_.reset();
  status_ = 200;
  has_own_date_ = false;
}

void ResponseWriter::require_no_head() const {
  if (has_head_) throw_bad_response("its head has been sent already");
}

void ResponseWriter::set_status(int code) {
  require_no_head();
  if (code < 200 || code > 999) throw_bad_response(fmt::format("{} is not a final status", code));
  status_ = code;
}

void ResponseWriter::add_header(std::string_view name, std::string_view value, bool replacing) {
  require_no_head();
  if (!is_token(name)) throw_bad_response("a header's name is empty, or holds a space, a colon or another separator");
  if (!is_field_value(value))
    throw_bad_response(fmt::format("the value of {} holds a line break or another control character", name));

  // Framing is decided here, so that no header can contradict it.
  if (equals_ignoring_case(name, "Content-Length")) {
    std::size_t length = 0;
    const auto [end, error] = std::from_chars(value.begin(), value.end(), length);
    if (error != std::errc() || end != value.end()) throw_bad_response("its Content-Length is not a number");
    length_ = length;
  } else if (equals_ignoring_case(name, "Connection")) {
    if (equals_ignoring_case(value, "close")) close_afterwards();
  } else if (equals_ignoring_case(name, "Transfer-Encoding")) {
    if (!equals_ignoring_case(value, "chunked")) throw_bad_response("only the chunked transfer coding is supported");
  } else {
    has_own_date_ = has_own_date_ || equals_ignoring_case(name, "Date");
    if (replacing) remove_header(name);
    headers_.append(name).append(": ").append(value).append("\r\n");
  }
}

void ResponseWriter::remove_header(std::string_view name) {
  for (std::size_t start = 0; start < headers_.size();) {
    const auto line = std::string_view(headers_).substr(start, headers_.find('\n', start) + 1 - start);
    if (equals_ignoring_case(line.substr(0, line.find(':')), name)) {
      headers_.erase(start, line.size());
    } else {
      start += line.size();
    }
  }
}

void ResponseWriter::write_number(std::size_t number, int base) {
  constexpr std::size_t longest = 20;
  char* digits = out_->room(longest);
  out_->commit_to(std::to_chars(digits, digits + longest, number, base).ptr);
}

void ResponseWriter::write_head(std::optional<std::size_t> whole_size) {
  if (status_ == 200) {
    out_->append("HTTP/1.1 200 OK\r\n");
  } else {
    out_->append(fmt::format("HTTP/1.1 {} {}\r\n", status_, reason_phrase(status_)));
  }
  if (!has_own_date_) out_->append(date_line());
  out_->append(headers_);

  // A HEAD handler that gives no body has not said how long the real one is.
  if (!length_ && status_allows_body() && !(is_head_request_ && whole_size == 0U)) length_ = whole_size;
  if (length_ && status_ != 204) {
    out_->append("Content-Length: ");
    write_number(*length_, 10);
    out_->append("\r\n");
  } else if (status_allows_body() && !is_head_request_) {
    chunked_ = !is_http10_;
    keep_alive_ = keep_alive_ && chunked_;  // An old client can only be shown the end by a close.
    if (chunked_) out_->append("Transfer-Encoding: chunked\r\n");
  }
  if (!keep_alive_) out_->append("Connection: close\r\n");
  if (keep_alive_ && is_http10_) out_->append("Connection: keep-alive\r\n");
  out_->append("\r\n");
  has_head_ = true;
}

bool ResponseWriter::before_piece(std::size_t size, bool is_last) {
  if (has_ended_) throw_bad_response("it has ended");
  if (sends_body() && length_ && (size > *length_ || (is_last && size < *length_)))
    throw_bad_response("its body does not have its Content-Length");
  if (!has_head_) write_head(is_last ? std::optional(size) : std::nullopt);
  if (!sends_body() || size == 0) return false;
  if (length_) *length_ -= size;
  if (chunked_) {
    write_number(size, 16);
    out_->append("\r\n");
  }
  return true;
}

void ResponseWriter::after_piece(std::size_t size, bool is_last) {
  if (chunked_ && size > 0) out_->append("\r\n");
  if (chunked_ && is_last) out_->append("0\r\n\r\n");
  has_ended_ = is_last;
}

void ResponseWriter::write_upgrade(std::string_view protocol) {
  add_header("Upgrade", protocol, true);
  out_->append("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\n");
  out_->append(headers_);
  out_->append("\r\n");
  has_head_ = has_ended_ = true;
  keep_alive_ = false;
}

}  // namespace brood::detail
