#include "http/wire/request_parser.hpp"

#include "http/wire/url.hpp"

namespace brood::detail {

std::size_t RequestParser::read_head(std::string_view bytes) {
  const auto used = parser_.read_head(bytes);
  if (!has_head()) return used;
  const auto& tally = parser_.tally_;
  if (tally.hosts > 1 || (tally.hosts == 0 && !head().is_http10))
    throw Rejection{400, "a request needs exactly one Host"};
  if (tally.has_bad_host) throw Rejection{400, "the request's Host is not a host and a port"};
  if (tally.has_other_coding) throw Rejection{501, "only the chunked transfer coding is supported"};
  if (tally.has_other_expectation) throw Rejection{417, "only 100-continue can be expected"};
  if (head().method() == "CONNECT") throw Rejection{501, "this server is not a proxy"};
  find_path();
  return used;
}

void RequestParser::find_path() {
  auto& head = parser_.head_;
  const auto raw_path = path_of_target(head.target());
  if (!raw_path) throw Rejection{400, "the request's target is not a path"};
  if (const auto offset = raw_path->data() - head.text_.data(); raw_path->find('%') == std::string_view::npos) {
    head.path_ =
        raw_path->empty() ? head.keep("/") : MessageHead::Span{static_cast<std::size_t>(offset), raw_path->size()};
  } else {
    const auto decoded = decode_path(*raw_path);
    if (!decoded) throw Rejection{400, "the request's path has a bad escape"};
    head.path_ = head.keep(*decoded);
  }
}

}  // namespace brood::detail
