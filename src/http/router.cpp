#include <algorithm>

#include <brood/http/router.hpp>

#include "http/exchange.hpp"
#include "http/wire/url.hpp"

namespace brood::http {

struct Router::Route {
  /// Fills `params` if it matches.
  bool matches(const std::vector<std::string>& segments, detail::Exchange::Params& params) const {
    params.clear();
    const bool takes_rest = parts.back().starts_with('*');
    if (takes_rest ? segments.size() < parts.size() : segments.size() != parts.size()) return false;
    for (std::size_t index = 0; index < parts.size(); ++index) {
      const auto& part = parts[index];
      const bool is_param = part.starts_with('*') || (part.starts_with(':') && !segments[index].empty());
      if (!is_param && part != segments[index]) return false;
      if (is_param) params.emplace_back(part.substr(1), segments[index]);
    }
    for (auto index = parts.size(); index < segments.size(); ++index)
      params.back().second.append("/").append(segments[index]);
    return true;
  }

  std::string method;
  std::vector<std::string> parts;
  Handler handler;
};

Router& Router::add(std::string_view method, std::string_view pattern, Handler handler) {
  auto parts = detail::segments_of(pattern);
  const auto is_rest = [](const std::string& part) { return part.starts_with('*'); };
  if (!pattern.starts_with('/') || std::any_of(parts.begin(), parts.end() - 1, is_rest))
    throw Error(std::errc::invalid_argument, "add the route", pattern,
                "it must begin with /, and only its last part may begin with *");
  routes_.push_back(std::make_shared<const Route>(Route{std::string(method), std::move(parts), std::move(handler)}));
  return *this;
}

Task<> Router::operator()(Request& request, Response& response) const {
  const auto segments = request.segments();
  const auto method = request.method();
  std::string allowed;
  for (const auto& route : routes_) {
    if (!route->matches(segments, request.exchange_->params)) continue;
    const bool is_for_get = route->method == "GET";
    if (route->method == method || (is_for_get && method == "HEAD")) return route->handler(request, response);
    if (!detail::has_token(allowed, route->method))
      allowed.append(allowed.empty() ? "" : ", ").append(is_for_get ? "GET, HEAD" : route->method);
  }
  const int status = allowed.empty() ? 404 : 405;
  if (!allowed.empty()) response.set_header("Allow", allowed);
  response.status(status)
      .set_header("Content-Type", "text/plain")
      .end(std::string(detail::reason_phrase(status)) + "\n");
  return {};
}

}  // namespace brood::http
