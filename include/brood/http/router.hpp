#pragma once

#include <brood/http/server.hpp>

namespace brood::http {

/// A handler that chooses another by method and path. In a pattern, `:name` matches one segment that is not empty, and
/// a last `*name` matches all the rest; `request.param(name)` gives them. The first route that matches is taken.
///
/// HEAD goes to a route for GET. A path that no route has gets 404, and one that has only other methods gets 405.
class Router {
 public:
  template <class F>
  Router& on(std::string_view method, std::string_view pattern, F&& handler) {
    return add(method, pattern, detail::as_handler(std::forward<F>(handler)));
  }
  Router& get(std::string_view pattern, auto handler) { return on("GET", pattern, std::move(handler)); }
  Router& post(std::string_view pattern, auto handler) { return on("POST", pattern, std::move(handler)); }
  Router& put(std::string_view pattern, auto handler) { return on("PUT", pattern, std::move(handler)); }
  Router& patch(std::string_view pattern, auto handler) { return on("PATCH", pattern, std::move(handler)); }
  Router& del(std::string_view pattern, auto handler) { return on("DELETE", pattern, std::move(handler)); }

  Task<> operator()(Request& request, Response& response) const;

 private:
  struct Route;
  Router& add(std::string_view method, std::string_view pattern, Handler handler);

  std::vector<std::shared_ptr<const Route>> routes_;
};

/// Answers with the file at `path` under `root`, or with a folder's index.html. It sends its type and an ETag, and
/// honours Range and If-None-Match. A path that leads out of the root, by ".." or by a link, gets 404 as an absent one
/// does, and so does a name that begins with a dot, but for ".well-known".
Task<> send_file(Request& request, Response& response, std::string root, std::string path);

}  // namespace brood::http
