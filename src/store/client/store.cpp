#include <algorithm>

#include <brood/store/store.hpp>

#include "store/client/loop_backend.hpp"
#include "store/stored_value.hpp"

namespace brood {
namespace {

using detail::Backend;
using detail::Op;
using detail::Packet;
using Config = std::shared_ptr<const detail::StoreConfig>;

double milliseconds_of(Store::Ttl ttl) {
  if (!ttl) return Packet::for_ever;
  return static_cast<double>(std::chrono::ceil<std::chrono::milliseconds>(std::max(*ttl, Duration::zero())).count());
}

/// So that a bad request fails its task, as every other failure does.
template <class T>
Task<T> ask(const Config& config, Packet request, T (*result_of)(Packet&)) {
  detail::check_user_key(request.key);
  auto answer = co_await loop_backend(config).perform(std::move(request));
  co_return result_of(answer);
}

bool is_yes(Packet& answer) { return answer.number != 0; }

std::optional<Duration> time_left(Packet& answer) {
  const std::chrono::duration<double, std::milli> left(answer.number);
  if (answer.number == Packet::no_key) return std::nullopt;
  if (answer.number == Packet::for_ever || left >= Duration::max()) return Duration::max();
  return std::chrono::milliseconds(static_cast<std::int64_t>(answer.number));
}

Task<std::vector<std::string>> all_keys_of(KeyScan scan) {
  std::vector<std::string> keys;
  while (auto key = co_await scan.next()) keys.push_back(std::move(*key));
  if (!std::ranges::is_sorted(keys)) std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  co_return keys;
}

}  // namespace

Store::Store(const StoreOptions& options) : config_(detail::StoreConfig::of(options)) {}

Task<Value> Store::get(std::string_view key) const {
  return ask<Value>(config_, {.op = Op::get, .key = std::string(key)},
                    [](Packet& answer) { return detail::from_stored(std::move(answer.value)); });
}

Task<> Store::set_value(std::string_view key, const Value& value, Ttl ttl) const {
  return ask<void>(
      config_, {.op = Op::set, .ttl = milliseconds_of(ttl), .key = std::string(key), .value = detail::to_stored(value)},
      [](Packet&) {});
}

Task<bool> Store::del(std::string_view key) const {
  return ask(config_, {.op = Op::del, .key = std::string(key)}, is_yes);
}

Task<bool> Store::expire(std::string_view key, Ttl ttl) const {
  return ask(config_, {.op = Op::expire, .ttl = milliseconds_of(ttl), .key = std::string(key)}, is_yes);
}

Task<std::optional<Duration>> Store::ttl(std::string_view key) const {
  return ask(config_, {.op = Op::ttl, .key = std::string(key)}, time_left);
}

Task<std::int64_t> Store::incr(std::string_view key, std::int64_t by, Ttl ttl) const {
  return ask<std::int64_t>(
      config_,
      {.op = Op::incr, .number = static_cast<double>(by), .ttl = milliseconds_of(ttl), .key = std::string(key)},
      [](Packet& answer) { return static_cast<std::int64_t>(answer.number); });
}

Task<bool> Store::swap_value(std::string_view key, const Value& expected, const Value& desired, Ttl ttl) const {
  return ask(config_,
             {.op = Op::swap,
              .ttl = milliseconds_of(ttl),
              .key = std::string(key),
              .value = detail::to_stored(desired),
              .expected = detail::to_stored(expected)},
             is_yes);
}

Task<std::vector<std::string>> Store::list(std::string_view prefix) const { return all_keys_of(scan(prefix)); }

Task<std::optional<std::string>> KeyScan::next() {
  while (given_ == page_.size()) {
    if (is_last_page_) co_return std::nullopt;
    const auto asking = ask<Packet>(config_, {.op = Op::list, .key = prefix_, .expected = cursor_},
                                    [](Packet& answer) { return std::move(answer); });
    const auto answer = co_await asking;
    page_ = detail::keys_in(answer, prefix_);
    given_ = 0;
    cursor_ = answer.expected;
    is_last_page_ = !cursor_;
  }
  co_return std::move(page_[given_++]);
}

}  // namespace brood
