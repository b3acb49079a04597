#include "store/redis/redis_backend.hpp"

#include <fmt/core.h>

#include "base/scope_exit.hpp"
#include "store/stored_value.hpp"

namespace brood::detail {
namespace {

// Each script is sent whole, so that none can fail with NOSCRIPT after a failover, and be overtaken.
constexpr std::string_view persist_script = "redis.call('PERSIST', KEYS[1]) return redis.call('EXISTS', KEYS[1])";

// For the ways through a script that write nothing, where a replica would answer in the primary's place.
#define BROOD_REFUSAL_ON_A_REPLICA                                            \
  "local function refusal() local probed = redis.pcall('DEL', KEYS[#KEYS])\n" \
  "if type(probed) == 'table' and probed.err:find('READONLY') then return probed end end\n"

constexpr std::string_view incr_script = BROOD_REFUSAL_ON_A_REPLICA R"(local old = redis.call('GET', KEYS[1])
if old and old ~= '0' and not old:find('^-?[1-9]%d*$') then return refusal() end
if math.abs(old or 0) >= 2^53 or math.abs((old or 0) + ARGV[1]) >= 2^53 then return refusal() end
local sum = redis.call('INCRBY', KEYS[1], ARGV[1])
if not old and ARGV[2] ~= '-1' then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end
return sum)";

constexpr std::string_view swap_script = BROOD_REFUSAL_ON_A_REPLICA R"(local old = redis.call('GET', KEYS[1])
if old ~= (ARGV[1] == '1' and ARGV[2]) then return refusal() or old end
if ARGV[3] == '1' then redis.call('SET', KEYS[1], ARGV[4]) else redis.call('DEL', KEYS[1]) end
if ARGV[5] ~= '-1' then redis.call('PEXPIRE', KEYS[1], ARGV[5]) end
return 1)";

constexpr std::string_view publish_script =
    BROOD_REFUSAL_ON_A_REPLICA "return refusal() or redis.call('PUBLISH', ARGV[1], ARGV[2])";

#undef BROOD_REFUSAL_ON_A_REPLICA

constexpr std::string_view get_with_ttl_script = "return {redis.call('GET', KEYS[1]), redis.call('PTTL', KEYS[1])}";

std::string_view text_of(const std::optional<std::string>& bytes) { return bytes ? *bytes : std::string_view(); }

std::string pattern_for(std::string_view prefix) {
  std::string pattern;
  for (const char letter : prefix) pattern.append(1, '\\').push_back(letter);
  return pattern + '*';
}

}  // namespace

RedisBackend::RedisBackend(const StoreConfig& config)
    : key_prefix_(config.app + ':'),
      // Channels belong to the server, not to one of its databases.
      topic_prefix_(config.redis->database == 0 ? key_prefix_
                                                : fmt::format("{}@{}:", config.app, config.redis->database)),
      probe_key_(PrimaryFinder::probe_key_of(config)),
      commands_(config),
      subscriptions_(config),
      role_checks_(set_interval([this] { check_role(); }, config.timeout)) {
  role_checks_.unref();
  // The next connection may reach another server.
  commands_.lost().on([this] { subscriptions_.disconnect(); });
  subscriptions_.lost().on([this] { on_subscriptions_lost(); });
  subscriptions_.on_message = [this](std::string_view channel, std::string bytes) {
    channel.remove_prefix(std::min(channel.size(), topic_prefix_.size()));
    deliver({.op = Op::message, .key = std::string(channel), .value = std::move(bytes)});
  };
}

// An app that only reads or listens would never hear that its server has become a replica, or has stopped.
void RedisBackend::check_role() {
  if (!commands_.is_open() && !subscriptions_.is_open()) return;
  try {
    const auto probing = ignoring_failure(commands_.command("DEL", probe_key_));
    const auto pinging = subscriptions_.is_open() ? ignoring_failure(subscriptions_.command("PING")) : Task<>();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the writes that are waiting will find out.
  }
}

Task<Value> RedisBackend::send(const Packet& request) {
  using Access = RedisConnection::Access;
  const auto key = (request.op >= Op::publish ? topic_prefix_ : key_prefix_) + request.key;
  const auto ttl = static_cast<std::int64_t>(request.ttl);
  const auto command = [&](const auto&... words) {
    return commands_.send(request.is_read() ? Access::read : Access::write, key, resp::command(words...));
  };
  switch (request.op) {
    case Op::get: return request.number == 0 ? command("GET", key) : command("EVAL", get_with_ttl_script, 1, key);
    case Op::ttl: return command("PTTL", key);
    case Op::del: return command("DEL", key);
    case Op::set:
      if (ttl == 0) return command("DEL", key);
      return ttl < 0 ? command("SET", key, *request.value) : command("SET", key, *request.value, "PX", ttl);
    case Op::expire: return ttl < 0 ? command("EVAL", persist_script, 1, key) : command("PEXPIRE", key, ttl);
    case Op::incr:
      return command("EVAL", incr_script, 2, key, probe_key_, static_cast<std::int64_t>(request.number), ttl);
    case Op::swap:
      return command("EVAL", swap_script, 2, key, probe_key_, request.expected ? 1 : 0, text_of(request.expected),
                     request.value ? 1 : 0, text_of(request.value), ttl);
    case Op::publish: return command("EVAL", publish_script, 1, probe_key_, key, *request.value);
    case Op::subscribe: return subscriptions_.command("SUBSCRIBE", key);
    case Op::unsubscribe: return subscriptions_.command("UNSUBSCRIBE", key);
    default: throw Error(std::errc::not_supported, "locate", "the store", "it is on Redis");
  }
}

Task<Packet> RedisBackend::execute(Packet request) {
  if (request.op == Op::list) co_return co_await list(std::move(request));
  if (request.op == Op::unsubscribe && !subscriptions_.is_open()) co_return Packet();
  const bool needs_line =
      has_other_spellings(request.expected) || (request.op < Op::publish && lines_->contains(request.key));
  const bool is_read = request.is_read();
  const auto asking = needs_line ? execute_in_line(std::move(request)) : ask(request);
  auto answer = co_await asking;
  if (!is_read) answer.value.reset();
  co_return answer;
}

Task<Packet> RedisBackend::execute_in_line(Packet request) {
  const auto lines = lines_;
  auto& line = (*lines)[request.key];
  const auto place = line.emplace(line.end());
  const ScopeExit leave([&] {
    line.erase(place);
    line.empty() ? void(lines->erase(request.key)) : line.front().notify_all();
  });
  for (const auto backend = weak_from_this(); place != line.begin();) {
    co_await *place;
    if (backend.expired()) throw_cancelled();
  }
  while (true) {
    auto answer = co_await ask(request);
    // Redis compares bytes, and answers a mismatch with what was there.
    if (request.op != Op::swap || answer.number != 0 || !answer.value ||
        !is_same_stored(answer.value, request.expected))
      co_return answer;
    request.expected = std::move(answer.value);
  }
}

Task<Packet> RedisBackend::ask(const Packet& request) {
  auto reply = co_await send(request);
  if (request.op == Op::incr && reply.is_nullish()) throw not_a_counter(request.key);
  Packet answer;
  if (request.op == Op::get && reply.is<Array>()) {
    answer.number = reply[1].get<double>();
    reply = Value(std::move(reply.get<Array>().at(0)));
  }
  if (reply.is<double>()) answer.number = reply.get<double>();
  if (reply.is<std::string>() && request.op != Op::set) answer.value = std::move(reply.get<std::string>());
  co_return answer;
}

Task<Packet> RedisBackend::list(Packet request) {
  const auto prefix = key_prefix_ + request.key;
  const auto scanning = commands_.scan(prefix, pattern_for(prefix), "string", request.expected.value_or(""));
  const auto page = co_await scanning;
  Packet answer{.value = "", .expected = page.cursor};
  for (const auto& each : page.keys) {
    const auto& key = each.get<std::string>();
    if (key.find('\0') == std::string::npos) answer.value->append(key, prefix.size()).push_back('\0');
  }
  co_return answer;
}

}  // namespace brood::detail
