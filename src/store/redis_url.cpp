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
  throw bad_url("write a % in its user or password as %25");
}

}  // namespace

RedisUrl RedisUrl::parse(std::string_view text) {
  if (text.starts_with("rediss://"))
    throw bad_url("TLS is not supported; reach Redis through a tunnel such as stunnel");
  if (!text.starts_with("redis://") && !text.starts_with("valkey://"))
    throw bad_url("write disk, memory or redis://HOST:PORT");
  text.remove_prefix(text.find("//") + 2);

  RedisUrl url;
  if (const auto at = text.rfind('@'); at != absent) {
    const auto colon = text.substr(0, at).find(':');
    if (colon != absent) url.user = unescaped(text.substr(0, colon));
    url.password = unescaped(text.substr(0, at).substr(colon + 1));
    text.remove_prefix(at + 1);
  }
  // Taken for a part of the host's name, these would be shown in errors.
  if (text.find_first_of("?#") != absent)
    throw bad_url("it takes no query; write a password as redis://:PASSWORD@HOST");
  if (const auto slash = text.find('/'); slash != absent) {
    if (slash + 1 < text.size())
      url.database = url_number(text.substr(slash + 1), "only a database's number may follow the port");
    text = text.substr(0, slash);
  }
  if (const auto colon = text.rfind(':'); colon != absent && !text.ends_with(']')) {
    url.port = url_number(text.substr(colon + 1), "its port is not a number up to 65535");
    text = text.substr(0, colon);
  }
  if (std::ranges::count(text, ':') == 1) throw bad_url("write an @ after its password");
  url.host = text.starts_with('[') && text.ends_with(']') ? text.substr(1, text.size() - 2) : text;
  if (url.host.empty()) throw bad_url("it names no host");
  return url;
}

}  // namespace brood::detail
