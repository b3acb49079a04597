#include "store/redis_url.hpp"

#include <algorithm>
#include <charconv>

#include <brood/base/error.hpp>

#include "http/wire/url.hpp"

namespace brood::detail {
namespace {

constexpr auto absent = std::string_view::npos;

Error bad_url(std::string_view cause) { return {std::errc::invalid_argument, "cannot read", "the store's URL", cause}; }

std::uint16_t url_number(std::string_view text, std::string_view complaint) {
  std::uint16_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) throw bad_url(complaint);
  return number;
}

std::string unescaped(std::string_view text) {
  if (auto plain = decode_path(text)) return std::move(*plain);
  throw bad_url("write a % in it as %25");
}

/// Removes the text up to the first `separator`, and that too.
std::string_view take_part(std::string_view& text, char separator) {
  const auto part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

Address url_address(std::string_view text, std::uint16_t port) {
  if (const auto colon = text.rfind(':'); colon != absent && !text.ends_with(']')) {
    port = url_number(text.substr(colon + 1), "its port is not a number up to 65535");
    text = text.substr(0, colon);
  }
  if (std::ranges::count(text, ':') == 1) throw bad_url("write an @ after its password");
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (text.empty()) throw bad_url("it names no host");
  return {std::string(text), port};
}

void read_url_option(std::string_view option, RedisUrl& url) {
  const auto name = take_part(option, '=');
  if (name == "ca" || name == "cert" || name == "key") {
    auto& own_path = name == "cert" ? url.cert : url.key;
    auto& path = name == "ca" ? url.ca : own_path;
    path = unescaped(option);
    if (!url.uses_tls) throw bad_url("ca, cert and key are for TLS; begin it with rediss");
    if (!path.starts_with('/')) throw bad_url("give ca, cert and key as absolute paths, which every worker can follow");
  } else if (url.has_sentinels() && (name == "sentinel_user" || name == "sentinel_password")) {
    (name == "sentinel_user" ? url.sentinel_login.user : url.sentinel_login.password) = unescaped(option);
  } else {
    throw bad_url(
        "its options are ca, cert, key, and with Sentinel, sentinel_user and sentinel_password; write a password as "
        "redis://:PASSWORD@HOST");
  }
}

}  // namespace

RedisUrl RedisUrl::parse(std::string_view text) {
  auto scheme = text.substr(0, text.find("://"));
  text.remove_prefix(std::min(scheme.size() + 3, text.size()));
  const auto kind = take_part(scheme, '+');
  const bool has_sentinels = scheme == "sentinel";
  RedisUrl url{.uses_tls = kind == "rediss" || kind == "valkeys"};
  if ((!url.uses_tls && kind != "redis" && kind != "valkey") || (!has_sentinels && !scheme.empty()))
    throw bad_url("write disk, memory, redis://HOST:PORT, rediss://HOST:PORT or redis+sentinel://HOST:PORT/NAME");

  if (const auto at = text.rfind('@'); at != absent) {
    const auto colon = text.substr(0, at).find(':');
    if (colon != absent) url.login.user = unescaped(text.substr(0, colon));
    url.login.password = unescaped(text.substr(0, at).substr(colon + 1));
    text.remove_prefix(at + 1);
  }
  // Taken for a part of the host's name, it would be shown in errors.
  if (text.find('#') != absent) throw bad_url("write a # in it as %23");
  auto path = take_part(text, '?');
  auto hosts = take_part(path, '/');
  do {
    url.addresses.push_back(url_address(take_part(hosts, ','), has_sentinels ? 26379 : 6379));
  } while (!hosts.empty());
  if (!has_sentinels && url.addresses.size() > 1)
    throw bad_url("only redis+sentinel:// takes several hosts, and a Redis Cluster is not supported");
  if (has_sentinels) url.primary_name = unescaped(take_part(path, '/'));
  if (has_sentinels && url.primary_name.empty()) throw bad_url("write the primary's name after the Sentinels: /NAME");
  if (!path.empty()) url.database = url_number(path, "its database is not a number");
  while (!text.empty()) read_url_option(take_part(text, '&'), url);
  return url;
}

std::string RedisUrl::description() const {
  return has_sentinels() ? "the Redis called " + primary_name : "Redis at " + addresses.front().to_string();
}

}  // namespace brood::detail
