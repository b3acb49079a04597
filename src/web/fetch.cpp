#include "http/wire/message_head.hpp"
#include "web/transfer.hpp"

namespace brood {

Task<FetchResponse> fetch(std::string_view url, const FetchOptions& options) { return fetch(url, options, Stream()); }

Task<FetchResponse> fetch(std::string_view url, const FetchOptions& options, Stream body) {
  auto transfer = std::make_shared<detail::Transfer>(url, options, std::move(body));
  co_await transfer->wait_for_head();
  co_return FetchResponse(std::move(transfer));
}

const std::shared_ptr<detail::Transfer>& FetchResponse::transfer() const {
  if (!transfer_) throw Error(std::errc::bad_file_descriptor, "use", "a response", "it has been moved from");
  return transfer_;
}

int FetchResponse::status() const { return transfer()->status(); }

std::string FetchResponse::url() const { return transfer()->url(); }

std::vector<http::Header> FetchResponse::headers() const { return transfer()->headers(); }

std::optional<std::string_view> FetchResponse::header(std::string_view name) const {
  for (const auto& each : headers()) {
    if (detail::equals_ignoring_case(each.name, name)) return each.value;
  }
  return std::nullopt;
}

Task<std::optional<std::string>> FetchResponse::read() const {
  const auto own = transfer();
  std::string piece;
  const bool has_more = co_await own->read_into(piece);
  co_return has_more ? std::optional(std::move(piece)) : std::nullopt;
}

Task<std::string> FetchResponse::text() const {
  const auto own = transfer();
  std::string body;
  for (bool has_more = true; has_more;) has_more = co_await own->read_into(body);
  co_return body;
}

}  // namespace brood
