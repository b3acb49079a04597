#include "cluster/ports/listen_query.hpp"

#include <fmt/core.h>

#include <climits>
#include <cmath>
#include <filesystem>

#include <brood/value/convert.hpp>
#include <brood/value/json.hpp>

namespace brood::detail {
namespace {

constexpr int ipv6_only_flag = 1;
constexpr int reuse_address_flag = 4;

/// Node passes on what its caller gave: the backlog of `listen(port, host, callback)` is `false`.
int number_or(const Value& message, std::string_view name, int fallback) {
  const Value& field = message[name];
  return field.is<double>() && std::abs(field.get<double>()) <= INT_MAX ? static_cast<int>(field.get<double>())
                                                                        : fallback;
}

}  // namespace

ListenQuery ListenQuery::from_message(const Value& message) {
  const auto address = message["address"].as<std::optional<std::string>>().value_or("");
  const int flags = number_or(message, "flags", 0);
  const int backlog = number_or(message, "backlog", 0);
  ListenQuery query{.binding = {.datagram = message["addressType"].is<std::string>(),
                                .ipv6_only = (flags & ipv6_only_flag) != 0,
                                .reuse_address = (flags & reuse_address_flag) != 0,
                                .readable_all = message["readableAll"] == true,
                                .writable_all = message["writableAll"] == true,
                                .backlog = backlog > 0 ? backlog : default_backlog},
                    .index = number_or(message, "index", 0)};
  if (const int server = number_or(message, "brood_http", -1); server >= 0) query.http_server = server;
  query.is_proxied = message["brood_proxied"] == true;
  query.is_limited = message["brood_limited"] == true;
  if (const int fd = number_or(message, "fd", -1); fd >= 0) {
    query.fd = fd;
  } else if (message["addressType"] == -1) {
    // Node resolves an abstract name against its cwd, as if it were a relative path.
    query.binding.address.path = address.substr(address.find('\0') == std::string::npos ? 0 : address.find('\0'));
  } else {
    // dgram passes on whatever its caller gave, which may be a string.
    const Value port = message["port"] == "" ? Value() : message["port"];
    query.binding.address.host = address;
    const Value number = port.is<std::string>() ? from_json(port.get<std::string>()) : port;
    if (number.is_nullish()) query.missing_port = Value::name_of(number.type());
    query.binding.address.port = number.is_nullish() ? 0 : number.as<std::uint16_t>();
  }
  return query;
}

Object ListenQuery::to_message(std::string_view act) const {
  const auto& address = binding.address;
  const int flags = (binding.ipv6_only ? ipv6_only_flag : 0) | (binding.reuse_address ? reuse_address_flag : 0);
  Object message{{"act", act}, {"index", index}, {"data", nullptr}, {"flags", flags}, {"backlog", binding.backlog}};
  if (http_server) message["brood_http"] = *http_server;
  if (is_proxied) message["brood_proxied"] = true;
  if (is_limited) message["brood_limited"] = true;
  if (!address.path.empty()) {
    // The primary may be in another folder.
    message["address"] = has_file(address) ? std::filesystem::absolute(address.path).string() : address.path;
    message["port"] = -1;
    message["addressType"] = -1;
    return message;
  }
  message["address"] = address.host.empty() ? Value(nullptr) : Value(address.host);
  message["port"] = address.port;
  const int family = address.is_ipv6() ? 6 : 4;
  message["addressType"] = binding.datagram ? Value(fmt::format("udp{}", family)) : Value(family);
  return message;
}

std::string ListenQuery::key() const {
  if (fd) return fmt::format("fd {}", *fd);
  return fmt::format("{} {}{}#{}", binding.datagram ? "udp" : "stream", binding.address.to_string(), missing_port,
                     is_for_any_port() ? index : 0);
}

}  // namespace brood::detail
