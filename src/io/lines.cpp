#include <algorithm>
#include <cstring>

#include <brood/base/error.hpp>
#include <brood/io/lines.hpp>

namespace brood {

std::optional<std::string_view> Lines::take_line() {
  const std::string_view text(buffer_.data(), end_);
  if (start_ < end_ && std::exchange(after_cr_, false) && text[start_] == '\n') ++start_;
  const auto advance = [&](std::size_t& position, char ending) {
    position = std::max(position, start_);
    if (position < end_ && text[position] != ending) position = std::min(text.find(ending, position), end_);
    return position;
  };
  const auto stop =
      ending_ == Ending::nul ? advance(next_lf_, '\0') : std::min(advance(next_lf_, '\n'), advance(next_cr_, '\r'));
  if (stop - start_ > longest_) {
    throw Error(std::errc::value_too_large, "read", "a line",
                "it is longer than " + std::to_string(longest_) + " bytes");
  }
  if (stop == end_) return std::nullopt;
  after_cr_ = text[stop] == '\r';
  const auto start = std::exchange(start_, stop + 1);
  return text.substr(start, stop - start);
}

std::span<char> Lines::make_room() {
  constexpr std::size_t smallest_read = std::size_t{64} << 10;
  if (start_ > 0) std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
  next_lf_ = next_cr_ = end_ -= std::exchange(start_, 0);
  if (buffer_.size() - end_ < smallest_read / 2) buffer_.resize(std::max(smallest_read, buffer_.size() * 2));
  return std::span(buffer_).subspan(end_);
}

Task<std::optional<std::string_view>> Lines::next() {
  while (true) {
    if (const auto line = take_line()) co_return line;
    const auto count = co_await stream_->read_into(make_room());
    if (count == 0) break;
    end_ += count;
  }
  if (end_ == 0) co_return std::nullopt;
  start_ = end_;
  co_return std::string_view(buffer_.data(), end_);
}

}  // namespace brood
