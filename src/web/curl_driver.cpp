#include "web/curl_driver.hpp"

#include <brood/base/error.hpp>

namespace brood::detail {
namespace {

constexpr std::size_t most_idle_connections = 256;

CURLM* make_multi() {
  static const auto status = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURLM* const multi = status == CURLE_OK ? curl_multi_init() : nullptr;
  if (multi == nullptr)
    throw Error(std::errc::not_enough_memory, "start", "libcurl", "it is short of memory or descriptors");
  return multi;
}

}  // namespace

std::shared_ptr<CurlDriver> CurlDriver::of_this_loop() {
  auto& driver = Loop::current().local<std::shared_ptr<CurlDriver>>();
  if (!driver) driver = std::make_shared<CurlDriver>();
  return driver;
}

CurlDriver::CurlDriver() : timer_(this, Loop::current().uv(), uv_timer_init), multi_(make_multi()) {
  const curl_socket_callback on_socket = [](CURL*, int socket, int what, void* self, void*) {
    return static_cast<CurlDriver*>(self)->watch(socket, what);
  };
  const curl_multi_timer_callback on_timer = [](CURLM*, long milliseconds, void* self) {
    static_cast<CurlDriver*>(self)->set_timer(milliseconds);
    return 0;
  };
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, on_socket);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, on_timer);
  curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
}

CurlDriver::~CurlDriver() { curl_multi_cleanup(multi_); }

CurlDriver::Easy CurlDriver::lend() {
  if (spares_.empty()) spares_.emplace_back(curl_easy_init(), curl_easy_cleanup);
  auto spare = std::move(spares_.back());
  spares_.pop_back();
  if (!spare) throw std::bad_alloc();
  return spare;
}

void CurlDriver::start(CURL* transfer) {
  if (const auto status = curl_multi_add_handle(multi_, transfer); status != CURLM_OK)
    throw Error(std::errc::io_error, "start", "a request", curl_multi_strerror(status));
  set_running(running_ + 1);
}

void CurlDriver::take_back(Easy transfer) noexcept {
  curl_multi_remove_handle(multi_, transfer.get());
  curl_easy_reset(transfer.get());
  if (spares_.size() < most_idle_connections) spares_.push_back(std::move(transfer));
}

// libcurl's limit counts the connections that are in use too, and past it closes each one that falls idle.
void CurlDriver::set_running(int transfers) noexcept {
  running_ = transfers;
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, long{transfers} + long{most_idle_connections});
}

// Refusing would fail every transfer, so one whose socket cannot be watched is left to its time-outs.
int CurlDriver::watch(int socket, int what) noexcept try {
  if (what == CURL_POLL_REMOVE) {
    watches_.erase(socket);
    return 0;
  }
  const int events = ((what & CURL_POLL_IN) != 0 ? UV_READABLE : 0) | ((what & CURL_POLL_OUT) != 0 ? UV_WRITABLE : 0);
  uv_poll_start(watches_.try_emplace(socket, this, socket).first->second.poll.get(), events,
                [](uv_poll_t* poll, int status, int ready) {
                  int own = -1;
                  uv_fileno(reinterpret_cast<uv_handle_t*>(poll), &own);
                  const int flags = ((ready & UV_READABLE) != 0 ? CURL_CSELECT_IN : 0) |
                                    ((ready & UV_WRITABLE) != 0 ? CURL_CSELECT_OUT : 0);
                  // After an error, libcurl learns the cause from its own read or write.
                  Loop::current().dispatch([&] {
                    UvHandle<uv_poll_t>::owner_of<CurlDriver>(poll).act(
                        own, status < 0 ? CURL_CSELECT_IN | CURL_CSELECT_OUT : flags);
                  });
                });
  return 0;
} catch (...) {
  return 0;
}

void CurlDriver::set_timer(long milliseconds) noexcept {
  if (!timer_.is_open()) return;
  uv_timer_stop(timer_.get());
  if (milliseconds < 0) return;
  const uv_timer_cb fire = [](uv_timer_t* timer) {
    Loop::current().dispatch([&] { UvHandle<uv_timer_t>::owner_of<CurlDriver>(timer).act(CURL_SOCKET_TIMEOUT, 0); });
  };
  // libcurl does not ask again if it is woken early, and the loop's clock may be behind its own.
  const auto lag = milliseconds > 0 ? uv_hrtime() / 1'000'000 - uv_now(timer_.get()->loop) + 1 : 0;
  uv_timer_start(timer_.get(), fire, lag + static_cast<std::uint64_t>(milliseconds), 0);
}

void CurlDriver::act(int socket, int events) {
  int count = 0;
  curl_multi_socket_action(multi_, socket, events, &count);
  set_running(count);
  while (const CURLMsg* news = curl_multi_info_read(multi_, &count)) {
    Listener* listener = nullptr;
    curl_easy_getinfo(news->easy_handle, CURLINFO_PRIVATE, &listener);
    listener->on_finished(news->data.result);
  }
}

}  // namespace brood::detail
