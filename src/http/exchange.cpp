#include "http/exchange.hpp"

#include "http/connection.hpp"
#include "http/wire/url.hpp"

namespace brood::http {

std::string_view Request::method() const noexcept { return exchange_->parser.head().method(); }

std::string_view Request::url() const noexcept { return exchange_->parser.head().target(); }

std::string_view Request::path() const noexcept { return exchange_->parser.head().path(); }

std::vector<std::pair<std::string, std::string>> Request::query() const { return detail::parse_query(url()); }

std::optional<std::string> Request::query(std::string_view name) const {
  for (auto& [key, value] : query()) {
    if (key == name) return std::move(value);
  }
  return std::nullopt;
}

std::optional<std::string_view> Request::header(std::string_view name) const noexcept {
  return exchange_->parser.head().find(name);
}

std::vector<Header> Request::headers() const {
  const auto& head = exchange_->parser.head();
  std::vector<Header> all(head.header_count());
  for (std::size_t index = 0; index < all.size(); ++index) all[index] = head.header(index);
  return all;
}

bool Request::has_body() const noexcept { return exchange_->parser.head().has_body; }

Task<std::optional<std::string>> Request::read() {
  std::string piece;
  co_await exchange_->connection->read_body(piece);
  if (piece.empty()) co_return std::nullopt;
  co_return piece;
}

Task<std::string> Request::body() {
  std::string all;
  while (!exchange_->parser.is_done()) co_await exchange_->connection->read_body(all);
  co_return all;
}

bool Request::is_upgrade() const noexcept { return exchange_->parser.head().is_upgrade; }

Address Request::remote_address() const { return exchange_->connection->remote_address(); }

std::stop_token Request::stop_token() {
  auto& source = exchange_->client_left;
  if (!source) source.emplace();
  if (exchange_->connection->client_has_left()) source->request_stop();
  return source->get_token();
}

Response& Response::status(int code) {
  exchange_->writer.set_status(code);
  return *this;
}

Response& Response::set_header(std::string_view name, std::string_view value) {
  exchange_->writer.add_header(name, value, true);
  return *this;
}

Response& Response::add_header(std::string_view name, std::string_view value) {
  exchange_->writer.add_header(name, value, false);
  return *this;
}

bool Response::write(std::string_view bytes) { return exchange_->connection->write_body(bytes, false); }

Task<> Response::drained() { return exchange_->connection->drain_response(); }

void Response::end(std::string_view bytes) { exchange_->connection->write_body(bytes, true); }

Upgraded Response::upgrade(std::string_view protocol) { return exchange_->connection->upgrade(protocol); }

bool Response::headers_sent() const noexcept { return exchange_->writer.has_head(); }

}  // namespace brood::http
