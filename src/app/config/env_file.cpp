#include "app/config/env_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <brood/base/error.hpp>

#include "base/text.hpp"

namespace brood::app {
namespace {

std::string_view take_until_any(std::string_view& text, std::string_view stops) {
  const auto taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

std::string with_line_feeds(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at, 2) != "\r\n") result += text[at] == '\r' ? '\n' : text[at];
  }
  return result;
}

/// Nothing if a quote is not closed.
std::optional<std::string> take_value(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  if (text.find_first_of("\"'`") != 0) return std::string(detail::trim(take_until_any(text, "#\n")));
  const char quote = text.front();
  const auto end = text.find(quote, 1);
  if (end == std::string_view::npos) return std::nullopt;
  const auto inside = text.substr(1, end - 1);
  text.remove_prefix(end + 1);
  return quote == '"' ? detail::replace_all(inside, "\\n", "\n") : std::string(inside);
}

}  // namespace

Env parse_env_file(std::string_view text, std::string_view file) {
  const auto whole = with_line_feeds(detail::without_byte_order_mark(text));
  if (whole.find('\0') != std::string::npos)
    throw Error(std::errc::invalid_argument, "cannot read", file, "it is not UTF-8 text");
  Env env;
  for (std::string_view rest = whole; !rest.empty(); rest.remove_prefix(std::min<std::size_t>(1, rest.size()))) {
    // The line itself may hold a secret, so it is not shown.
    const auto fault = [&, start = rest.data()](std::string_view cause) {
      return Error(std::errc::invalid_argument, "cannot read", file,
                   fmt::format("line {} {}", std::count(whole.data(), start, '\n') + 1, cause));
    };
    auto name = detail::trim(take_until_any(rest, "=#\n"));
    if (name.starts_with("export ")) name = detail::trim(name.substr(name.find(' ')));
    if (rest.starts_with('=') && !name.empty() && name.find_first_of(" \t") == std::string_view::npos) {
      rest.remove_prefix(1);
      const auto value = take_value(rest);
      if (!value) throw fault("opens a quote that is never closed");
      env.set(name, *value);
    } else if (!name.empty() || rest.starts_with('=')) {
      throw fault("is not NAME=value");
    }
    take_until_any(rest, "\n");
  }
  return env;
}

}  // namespace brood::app
