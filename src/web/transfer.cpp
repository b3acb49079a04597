#include "web/transfer.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "http/wire/message_head.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t largest_head = std::size_t{256} << 10;
constexpr std::size_t most_unread = std::size_t{256} << 10;

bool is_redirect(int status) { return (status >= 301 && status <= 303) || status == 307 || status == 308; }

std::errc code_for(CURLcode outcome, long system_error) {
  switch (outcome) {
    case CURLE_OPERATION_TIMEDOUT: return std::errc::timed_out;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY: return std::errc::host_unreachable;
    case CURLE_COULDNT_CONNECT:
      return system_error != 0 ? static_cast<std::errc>(system_error) : std::errc::connection_refused;
    case CURLE_PEER_FAILED_VERIFICATION: return std::errc::permission_denied;
    case CURLE_TOO_MANY_REDIRECTS: return std::errc::too_many_symbolic_link_levels;
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR: return std::errc::connection_reset;
    default: return std::errc::protocol_error;
  }
}

}  // namespace

Transfer::~Transfer() { driver_->take_back(std::move(easy_)); }

void Transfer::on_head_line(std::string_view line) {
  is_unanswered_ = false;
  if (has_head_) return;  // It is a trailer.
  if (line.starts_with("HTTP/")) {
    head_.clear();
    long status = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    status_ = static_cast<int>(status);
    // libcurl would follow the Location of any 3xx.
    if (status_ / 100 == 3 && !is_redirect(status_)) curl_easy_setopt(easy_.get(), CURLOPT_FOLLOWLOCATION, 0L);
  }
  line = line.substr(0, line.find_first_of("\r\n"));
  if (head_.append(line).append("\n").size() > largest_head)
    throw Error(std::errc::message_size, "fetch", url_.label(), "the response's head is larger than 256 KiB");
  if (!line.empty()) return;
  const auto is_location = [](const http::Header& header) {
    return equals_ignoring_case(header.name, "Location") && !header.value.empty();
  };
  const bool is_followed = follows_redirects_ && is_redirect(status_) && std::ranges::any_of(headers(), is_location);
  if (is_followed && status_ == 303) curl_easy_setopt(easy_.get(), CURLOPT_CUSTOMREQUEST, nullptr);
  has_head_ = status_ >= 200 && !is_followed;
  changed_.notify_all();
}

std::size_t Transfer::on_body(std::string_view bytes) {
  size_ += bytes.size();
  if (size_ > max_size_)
    throw Error(std::errc::message_size, "fetch", url_.label(),
                fmt::format("the body is larger than max_size, {} bytes", max_size_));
  unread_.append(bytes);
  changed_.notify_all();
  if (unread_.size() >= most_unread && !pausing_.pending()) pausing_ = pause_unless_read();
  return bytes.size();
}

// Paused inside its callback, libcurl would keep all that it is still decompressing, and fail past 64 MiB.
Task<> Transfer::pause_unless_read() {
  co_await Yield();
  is_paused_ = unread_.size() >= most_unread && !has_finished_;
  if (is_paused_) curl_easy_pause(easy_.get(), CURLPAUSE_RECV);
}

// libcurl sends any request again if a connection that it had kept closes with no answer.
void Transfer::before_sending() {
  if (std::exchange(is_unanswered_, true) && !may_repeat_) {
    throw Error(std::errc::connection_reset, "fetch", url_.label(),
                "the connection closed with no answer; the request may or may not have been acted on");
  }
}

std::size_t Transfer::fill_upload(std::span<char> room) {
  if (const auto count = upload_.try_read(room)) return *count;
  if (!awaiting_upload_.pending()) awaiting_upload_ = resume_when_upload_is_readable();
  return CURL_READFUNC_PAUSE;
}

Task<> Transfer::resume_when_upload_is_readable() {
  co_await Yield();  // Out of libcurl's call.
  try {
    co_await upload_.readable();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next read throws it again.
  }
  resume();
}

void Transfer::resume() noexcept {
  is_paused_ = false;
  if (has_finished_) return;
  if (const auto outcome = curl_easy_pause(easy_.get(), CURLPAUSE_CONT); outcome != CURLE_OK) on_finished(outcome);
}

void Transfer::on_finished(CURLcode outcome) noexcept {
  has_finished_ = true;
  changed_.notify_all();
  if (outcome == CURLE_OK && !has_head_) outcome = CURLE_GOT_NOTHING;
  if (outcome == CURLE_OK || error_) return;
  long system_error = 0;
  curl_easy_getinfo(easy_.get(), CURLINFO_OS_ERRNO, &system_error);
  const char* cause = error_text_[0] != '\0' ? error_text_.data() : curl_easy_strerror(outcome);
  error_ = std::make_exception_ptr(Error(code_for(outcome, system_error), "fetch", url_.label(), cause));
}

Task<> Transfer::wait_for_head() {
  while (!has_head_ && !has_finished_) co_await changed_;
  if (!has_head_ && error_) std::rethrow_exception(error_);
}

Task<bool> Transfer::read_into(std::string& body) {
  while (unread_.empty() && !has_finished_) co_await changed_;
  if (unread_.empty() && error_) std::rethrow_exception(error_);
  if (unread_.empty()) co_return false;
  body.empty() ? body.swap(unread_) : static_cast<void>(body.append(unread_));
  unread_.clear();
  if (is_paused_) resume();
  co_return true;
}

std::string Transfer::url() const {
  const char* last = nullptr;
  curl_easy_getinfo(easy_.get(), CURLINFO_EFFECTIVE_URL, &last);
  return last != nullptr ? last : "";
}

std::vector<http::Header> Transfer::headers() const {
  std::vector<http::Header> all;
  const std::string_view head = head_;
  for (auto start = head.find('\n'); start != std::string_view::npos; start = head.find('\n', start + 1)) {
    const auto line = head.substr(start + 1, head.find('\n', start + 1) - start - 1);
    if (const auto colon = line.find(':'); colon != std::string_view::npos)
      all.push_back({line.substr(0, colon), trim(line.substr(colon + 1))});
  }
  return all;
}

}  // namespace brood::detail
