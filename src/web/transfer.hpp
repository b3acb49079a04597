#pragma once

#include <brood/web/fetch.hpp>

#include "web/curl_driver.hpp"
#include "web/parsed_url.hpp"

namespace brood::detail {

/// One call of `fetch`, from its request to the end of its body.
class Transfer final : private CurlDriver::Listener {
 public:
  Transfer(std::string_view url, const FetchOptions& options, Stream upload);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  Task<> wait_for_head();
  /// Appends to `body` all that has come, once there is any. False at its end.
  Task<bool> read_into(std::string& body);

  [[nodiscard]] int status() const noexcept { return status_; }
  [[nodiscard]] std::string url() const;
  [[nodiscard]] std::vector<http::Header> headers() const;

 private:
  // In transfer_request.cpp:
  template <class T>
  void set(CURLoption option, T value);
  void describe_request(const FetchOptions& options);
  void describe_body(const FetchOptions& options);
  void describe_limits(const FetchOptions& options);
  void add_header(const std::string& line);

  void on_head_line(std::string_view line);
  std::size_t on_body(std::string_view bytes);
  Task<> pause_unless_read();
  void before_sending();
  std::size_t fill_upload(std::span<char> room);
  Task<> resume_when_upload_is_readable();
  void on_finished(CURLcode outcome) noexcept override;
  void resume() noexcept;

  std::shared_ptr<CurlDriver> driver_ = CurlDriver::of_this_loop();
  ParsedUrl url_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> request_headers_{nullptr, curl_slist_free_all};
  std::string request_body_;
  Stream upload_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  CurlDriver::Easy easy_ = driver_->lend();
  std::uint64_t max_size_;
  bool follows_redirects_;

  int status_ = 0;
  std::string head_;
  std::string unread_;
  std::uint64_t size_ = 0;
  std::exception_ptr error_;
  bool may_repeat_ = true;
  bool is_unanswered_ = false;
  bool has_head_ = false;
  bool is_paused_ = false;
  bool has_finished_ = false;
  Condition changed_;
  Task<> awaiting_upload_;
  Task<> pausing_;
};

}  // namespace brood::detail
