#include "cluster/link/stderr_tail.hpp"

#include <charconv>

#include <brood/core/join.hpp>

#include "base/text.hpp"

namespace brood::detail {

void StderrTail::add(std::string_view lines) {
  constexpr std::string_view banner = "Debugger listening on ws://";
  if (!is_private_) keep_tail(text_, lines, std::size_t{4} << 10);
  const auto at = lines.find(banner);
  if (at == std::string_view::npos) return;
  auto url = lines.substr(at + banner.size());
  url = url.substr(0, url.find_first_of(" \r\n"));
  auto address = url.substr(0, url.find('/'));
  inspector_ = {.path = std::string(url.substr(std::min(address.size() + 1, url.size())))};
  address.remove_prefix(address.rfind(':') + 1);
  std::from_chars(address.begin(), address.end(), inspector_->port);
  inspector_found_.notify_all();
}

Task<StderrTail::Inspector> StderrTail::next_inspector() {
  while (!inspector_) co_await inspector_found_;
  co_return *inspector_;
}

void StderrTail::end() {
  has_ended_ = true;
  ended_.emit();
}

Task<std::string> StderrTail::read(bool has_exited) {
  // A dead worker's pipes end at once, unless a process that has left its group holds them.
  if (has_exited && !has_ended_) co_await within(ended_.next(), std::chrono::milliseconds(500));
  co_return text_.substr(0, text_.size() - 1);
}

}  // namespace brood::detail
