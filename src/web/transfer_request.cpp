// How a `Transfer` puts its request to libcurl.

#include <fmt/core.h>

#include <brood/base/env.hpp>

#include "http/wire/message_head.hpp"
#include "web/transfer.hpp"

namespace brood::detail {
namespace {

long ceil_to(Duration time, Duration unit) { return (std::max(time, Duration::zero()) + unit - Duration(1)) / unit; }

/// A proxy that the environment names is not for this machine's own servers.
const std::string& hosts_without_proxy() {
  static const auto hosts = [] {
    const auto listed = get_env("no_proxy").value_or(get_env("NO_PROXY").value_or(""));
    return listed == "*" ? listed : "localhost,127.0.0.0/8,::1," + listed;
  }();
  return hosts;
}

}  // namespace

template <class T>
void Transfer::set(CURLoption option, T value) {
  if (const auto status = curl_easy_setopt(easy_.get(), option, value); status != CURLE_OK)
    throw Error(std::errc::invalid_argument, "fetch", url_.label(), curl_easy_strerror(status));
}

Transfer::Transfer(std::string_view url, const FetchOptions& options, Stream upload)
    : url_(url, "http"),
      upload_(std::move(upload)),
      max_size_(options.max_size),
      follows_redirects_(options.max_redirects > 0) {
  // No exception may cross libcurl's frames. One that is kept here ends the transfer.
  static constexpr auto guarded = [](void* data, std::size_t refusal, auto action) noexcept {
    auto& self = *static_cast<Transfer*>(data);
    try {
      return action(self);
    } catch (...) {
      self.error_ = std::current_exception();
      return refusal;
    }
  };
  set<curl_write_callback>(CURLOPT_HEADERFUNCTION, [](char* line, std::size_t, std::size_t size, void* data) {
    return guarded(data, 0, [&](Transfer& self) { return self.on_head_line({line, size}), size; });
  });
  set<curl_write_callback>(CURLOPT_WRITEFUNCTION, [](char* bytes, std::size_t, std::size_t size, void* data) {
    return guarded(data, 0, [&](Transfer& self) { return self.on_body({bytes, size}); });
  });
  set<curl_read_callback>(CURLOPT_READFUNCTION, [](char* room, std::size_t, std::size_t size, void* data) {
    return guarded(data, CURL_READFUNC_ABORT, [&](Transfer& self) { return self.fill_upload({room, size}); });
  });
  set<curl_prereq_callback>(CURLOPT_PREREQFUNCTION, [](void* data, char*, char*, int, int) {
    const auto check = [](Transfer& self) { return self.before_sending(), std::size_t{CURL_PREREQFUNC_OK}; };
    return static_cast<int>(guarded(data, CURL_PREREQFUNC_ABORT, check));
  });
  for (const auto option : {CURLOPT_PREREQDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_READDATA})
    set(option, this);
  set<Listener*>(CURLOPT_PRIVATE, this);
  set(CURLOPT_ERRORBUFFER, error_text_.data());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // Or ending it would block the loop until its name had been looked up.
  describe_request(options);
  describe_limits(options);
  driver_->start(easy_.get());
}

void Transfer::describe_request(const FetchOptions& options) {
  set(CURLOPT_CURLU, url_.get());
  set(CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
  set(CURLOPT_NOPROXY, hosts_without_proxy().c_str());
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_ACCEPT_ENCODING, "");
  set(CURLOPT_USERAGENT, "brood");
  for (const auto& [name, value] : options.headers.all()) {
    if (!is_token(name) || !is_field_value(value))
      throw Error(std::errc::invalid_argument, "fetch", url_.label(),
                  "a header's name is not a token, or its value holds a line break or another control character");
    // To libcurl, a name and a colon alone mean that the header is to be left out.
    add_header(value.empty() ? fmt::format("{};", name) : fmt::format("{}: {}", name, value));
  }
  describe_body(options);
  set(CURLOPT_HTTPHEADER, request_headers_.get());
}

void Transfer::describe_body(const FetchOptions& options) {
  const int bodies =
      int{options.body.has_value()} + int{static_cast<bool>(options.json)} + int{static_cast<bool>(upload_)};
  std::string method(options.method);
  if (method.empty()) method = bodies > 0 ? "POST" : "GET";
  for (const char* usual : {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}) {
    if (equals_ignoring_case(method, usual)) method = usual;
  }
  const bool only_reads = method == "GET" || method == "HEAD";
  if (!is_token(method)) throw Error(std::errc::invalid_argument, "fetch", url_.label(), "its method is not a token");
  if (bodies > (only_reads ? 0 : 1))
    throw Error(std::errc::invalid_argument, "fetch", url_.label(),
                only_reads ? "GET and HEAD take no body" : "it has more than one body");
  if (method == "HEAD") set(CURLOPT_NOBODY, 1L);
  if (only_reads) return;
  may_repeat_ = method == "PUT" || method == "DELETE" || method == "OPTIONS";

  const auto given = [&](std::string_view name) {
    return std::ranges::any_of(options.headers.all(),
                               [&](const auto& header) { return equals_ignoring_case(header.name, name); });
  };
  const char* const type = options.body ? " text/plain;charset=UTF-8" : "";
  if (!given("Content-Type")) add_header(fmt::format("Content-Type:{}", options.json ? " application/json" : type));
  if (!given("Expect")) add_header("Expect:");
  set(CURLOPT_POST, 1L);
  if (!upload_) {
    request_body_ = options.json ? to_json(*options.json) : std::string(options.body.value_or(""));
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_body_.size()));
    set(CURLOPT_POSTFIELDS, request_body_.data());
  }
  if (method == "POST") return;
  // libcurl would otherwise keep this method after a redirect, and drop its body.
  set(CURLOPT_CUSTOMREQUEST, method.c_str());
  set(CURLOPT_POSTREDIR, long{CURL_REDIR_POST_301 | CURL_REDIR_POST_302});
}

void Transfer::describe_limits(const FetchOptions& options) {
  using namespace std::chrono_literals;
  set(CURLOPT_TIMEOUT_MS, ceil_to(options.timeout, 1ms));
  set(CURLOPT_CONNECTTIMEOUT_MS, ceil_to(options.connect_timeout, 1ms));
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, ceil_to(options.stall_timeout, 1s));
  set(CURLOPT_FOLLOWLOCATION, static_cast<long>(follows_redirects_));
  set(CURLOPT_MAXREDIRS, long{std::max(options.max_redirects, 0)});
  // libcurl does not read the variable by which OpenSSL's other users are told whom to trust.
  const auto authorities = options.tls.ca.empty() ? get_env("SSL_CERT_FILE").value_or("") : std::string(options.tls.ca);
  if (!authorities.empty()) set(CURLOPT_CAINFO, authorities.c_str());
  if (!options.tls.ca.empty()) set<const char*>(CURLOPT_CAPATH, nullptr);
  if (!options.tls.cert.empty()) set(CURLOPT_SSLCERT, std::string(options.tls.cert).c_str());
  if (!options.tls.key.empty()) set(CURLOPT_SSLKEY, std::string(options.tls.key).c_str());
}

void Transfer::add_header(const std::string& line) {
  auto* const list = curl_slist_append(request_headers_.get(), line.c_str());
  if (list == nullptr) throw std::bad_alloc();
  if (!request_headers_) request_headers_.reset(list);
}

}  // namespace brood::detail
