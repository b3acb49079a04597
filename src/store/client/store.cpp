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
  auto answer = co_await loop_backend(config).perform(std::move(request));
  co_return result_of(answer);
}

bool is_yes(Packet& answer) { return answer.number != 0; }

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

Task<std::vector<std::string>> Store::list(std::string_view prefix) const {
  return ask<std::vector<std::string>>(config_, {.op = Op::list, .key = std::string(prefix)}, [](Packet& answer) {
    const auto& all = answer.value.value();
    std::vector<std::string> keys;
    for (std::size_t at = 0; at < all.size(); at += keys.back().size() + 1) keys.emplace_back(all.c_str() + at);
    return keys;
  });
}

}  // namespace brood
