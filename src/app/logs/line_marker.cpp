#include "app/logs/line_marker.hpp"

#include <utility>

#include "base/text.hpp"

namespace brood::app {
namespace {

/// By its ends alone, which tell `{"a":1}` from `{ a: 1 }` and from `[info] [db]` at no cost.
bool looks_like_json(std::string_view line) noexcept {
  if (line.ends_with('\r')) line.remove_suffix(1);
  line = detail::trim(line);
  if (line.size() < 2) return false;
  const char next = detail::trim(line.substr(1)).front();
  if (line.front() == '{') return line.back() == '}' && (next == '"' || next == '}');
  return line.front() == '[' && line.back() == ']' && (line[1] == '"' || line[1] == '{');
}

}  // namespace

void LineMarker::append_line(std::string_view line, std::string& out) const {
  if (!looks_like_json(line)) out += mark_;
  out += line;
  out += '\n';
}

std::string LineMarker::feed(std::string_view bytes) {
  std::string out;
  out.reserve(bytes.size() + bytes.size() / 4);
  for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    if (unfinished_.empty()) {
      append_line(bytes.substr(0, end), out);
    } else {
      append_line(std::exchange(unfinished_, {}).append(bytes.substr(0, end)), out);
    }
    bytes.remove_prefix(end + 1);
  }
  unfinished_ += bytes;
  if (unfinished_.size() > longest_line) out += finish();
  return out;
}

std::string LineMarker::finish() {
  std::string out;
  if (!unfinished_.empty()) append_line(std::exchange(unfinished_, {}), out);
  return out;
}

}  // namespace brood::app
