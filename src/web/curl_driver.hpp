#pragma once

#include <curl/curl.h>

#include <map>

#include "core/loop.hpp"

namespace brood::detail {

/// Runs libcurl's transfers on this loop, and keeps its connections between them.
class CurlDriver {
 public:
  using Easy = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;

  /// What a transfer's `CURLOPT_PRIVATE` points to.
  class Listener {
   public:
    virtual void on_finished(CURLcode outcome) noexcept = 0;

   protected:
    ~Listener() = default;
  };

  static std::shared_ptr<CurlDriver> of_this_loop();

  CurlDriver();
  CurlDriver(const CurlDriver&) = delete;
  CurlDriver& operator=(const CurlDriver&) = delete;
  ~CurlDriver();

  /// With no options set.
  Easy lend();
  void start(CURL* transfer);
  /// Stops it if it runs.
  void take_back(Easy transfer) noexcept;

 private:
  struct Watch {
    Watch(CurlDriver* driver, int socket) : poll(driver, Loop::current().uv(), uv_poll_init, socket) {}
    UvHandle<uv_poll_t> poll;
  };

  void set_running(int transfers) noexcept;
  int watch(int socket, int what) noexcept;
  void set_timer(long milliseconds) noexcept;
  void act(int socket, int events);

  UvHandle<uv_timer_t> timer_;
  std::map<int, Watch> watches_;
  std::vector<Easy> spares_;
  int running_ = 0;
  CURLM* multi_;
};

}  // namespace brood::detail
