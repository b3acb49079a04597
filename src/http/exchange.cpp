#include "http/exchange.hpp"

#include <brood/value/json.hpp>

#include "http/connection.hpp"
#include "http/wire/url.hpp"

namespace brood::http {

StatusError::StatusError(int status, std::string_view message)
    : Error(std::errc::bad_message, "answer with", std::to_string(status),
            message.empty() ? detail::reason_phrase(status) : message),
      status_(status) {
  if (status < 400 || status > 599)
    throw Error(std::errc::invalid_argument, "make", "a StatusError", "its status must be from 400 to 599");
}

std::string_view Request::method() const noexcept { return exchange_->parser.head().method(); }

std::string_view Request::url() const noexcept { return exchange_->parser.head().target(); }

std::string_view Request::path() const noexcept { return exchange_->parser.head().path(); }

std::vector<std::string> Request::segments() const {
  return detail::segments_of(detail::path_of_target(url()).value_or(""));
}

const std::string& Request::param(std::string_view name) const {
  for (const auto& [key, value] : exchange_->params) {
    if (key == name) return value;
  }
  throw Error(std::errc::invalid_argument, "read the parameter", name, "the route has none of that name");
}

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

Task<Value> Request::read_json() {
  const auto text = co_await body();
  try {
    co_return from_json(text);
  } catch (const Error& error) {
    throw StatusError(400, error.what());
  }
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

void Response::json(const Value& value) {
  const auto text = to_json(value);
  set_header("Content-Type", "application/json").end(text);
}

Upgraded Response::upgrade(std::string_view protocol, std::weak_ptr<Event<>> going_away) {
  return exchange_->connection->upgrade(protocol, std::move(going_away));
}

bool Response::headers_sent() const noexcept { return exchange_->writer.has_head(); }

}  // namespace brood::http
