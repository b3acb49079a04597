#include "app/backup/dump.hpp"

#include <boost/algorithm/hex.hpp>
#include <fmt/core.h>

#include <deque>

#include <brood/core/limit.hpp>
#include <brood/io/lines.hpp>
#include <brood/value/json.hpp>

#include "app/backup/redis_jobs.hpp"
#include "base/text.hpp"
#include "base/wtf8.hpp"
#include "store/client/key_pages.hpp"
#include "store/client/loop_backend.hpp"
#include "store/lmdb/records.hpp"

namespace brood::app {
namespace {

using detail::Op;
using detail::Packet;
using detail::QueueKey;

constexpr int dump_version = 1;

Error bad_dump(std::string_view cause) { return {std::errc::bad_message, "read", "the dump", cause}; }

void put_bytes(Value& entry, const std::string& name, const std::string& bytes) {
  // Escaping control characters could make it six times as long.
  const bool is_text =
      detail::is_utf8(bytes) &&
      std::ranges::count_if(bytes, [](char byte) { return byte >= 0 && byte < ' '; }) * 5 <= std::ssize(bytes);
  entry[is_text ? name : name + "_hex"] = is_text ? bytes : boost::algorithm::hex(bytes);
}

std::string take_bytes(const Value& entry, const std::string& name) {
  if (entry[name].is<std::string>()) return entry[name].get<std::string>();
  if (!entry[name + "_hex"].is<std::string>()) throw bad_dump("it has no " + name);
  try {
    return boost::algorithm::unhex(entry[name + "_hex"].get<std::string>());
  } catch (const boost::algorithm::hex_decode_error&) {
    throw bad_dump("its " + name + "_hex is not hexadecimal");
  }
}

void check_head(std::string_view line) {
  const auto head = line.starts_with('{') ? from_json(line) : Value(Object());
  if (head["brood_store_dump"].is_nullish()) throw bad_dump("it is not one that `brood store dump` wrote");
  if (head["brood_store_dump"] != dump_version) throw bad_dump("it is from a newer Brood");
}

bool is_waiting_job(std::string_view key) { return QueueKey::parse(key).value_or(QueueKey()).kind == "job"; }

/// Leases and replies are left out of a dump: they are of use only to a process that is running now.
bool is_of_failures(std::string_view key) {
  const auto kind = QueueKey::parse(key).value_or(QueueKey()).kind;
  return kind == "attempts" || kind == "error" || kind == "failed";
}

Packet request_for(const Value& entry) {
  Packet request{.op = Op::set, .key = take_bytes(entry, "key"), .value = take_bytes(entry, "value")};
  if (!is_waiting_job(request.key) && !is_of_failures(request.key)) detail::check_user_key(request.key);
  if (!entry["expires"].is_nullish())
    request.ttl = std::max(entry["expires"].as<double>() - static_cast<double>(detail::milliseconds_since_1970()), 0.0);
  return request;
}

/// Keeps enough writes in flight to share each sync, in bounded memory.
class WriteWindow {
 public:
  explicit WriteWindow(const std::shared_ptr<const detail::StoreConfig>& config)
      : store_(&detail::loop_backend(config)) {
    if (config->redis) redis_jobs_.emplace(*config);
  }

  Task<> add(Packet request) {
    const auto size = 2048 + request.value.value().size();
    if (const auto key = QueueKey::parse(request.key); key && redis_jobs_)
      co_await redis_jobs_->open(std::string(key->queue));
    writes_.emplace_back(write(std::move(request)), size);
    bytes_ += size;
    co_await drain_to(detail::largest_backlog / 2);
  }

  Task<> drain_to(std::size_t most_bytes) {
    for (; bytes_ > most_bytes; writes_.pop_front()) {
      co_await writes_.front().first;
      bytes_ -= writes_.front().second;
    }
  }

 private:
  Task<> write(Packet request) {
    if (const auto key = QueueKey::parse(request.key); key && redis_jobs_) {
      co_await redis_jobs_->add(*key, std::move(request.value).value());
    } else {
      const auto writing = store_->perform(std::move(request));
      co_await writing;
    }
  }

  detail::Backend* store_;
  std::optional<RedisJobs> redis_jobs_;
  std::deque<std::pair<Task<>, std::size_t>> writes_;
  std::size_t bytes_ = 0;
};

}  // namespace

Task<std::uint64_t> dump_store(std::shared_ptr<const detail::StoreConfig> config,
                               const Function<void(std::string_view)>& write) {
  constexpr std::size_t reads_at_once = 64;
  auto& store = detail::loop_backend(config);
  std::string text = to_json(Object{{"brood_store_dump", dump_version}}) + '\n';
  std::uint64_t count = 0;
  const auto add_line = [&](const std::string& key, const std::string& value, double ttl = -1) {
    Value entry = Object();
    put_bytes(entry, "key", key);
    put_bytes(entry, "value", value);
    if (ttl >= 0) entry["expires"] = static_cast<double>(detail::milliseconds_since_1970()) + ttl;
    text.append(to_json(entry)).push_back('\n');
    ++count;
    if (text.size() > std::size_t{64} << 10) write(std::exchange(text, {}));
  };
  const auto dump_key = [&](const std::string& key) -> Task<> {
    const auto reading = store.perform({.op = Op::get, .number = 1, .key = key});
    const auto found = co_await reading;
    if (found.value) add_line(key, *found.value, found.number);
  };
  const auto dump_keys = [&](std::string_view prefix, bool (*is_wanted)(std::string_view)) -> Task<> {
    for (detail::KeyPages pages(store, std::string(prefix)); pages.has_more();) {
      auto keys = co_await pages.next();
      std::erase_if(keys, std::not_fn(is_wanted));
      co_await each_limit(keys, reads_at_once, dump_key);
    }
  };
  co_await dump_keys("", [](std::string_view) { return true; });
  if (config->redis) {
    RedisJobs jobs(*config);
    const RedisJobs::KeyUser use = add_line;
    co_await jobs.read(use);
  } else {
    // In this order, so that a job which fails meanwhile is found as one or the other.
    co_await dump_keys(detail::queue_key_prefix, is_waiting_job);
    co_await dump_keys(detail::queue_key_prefix, is_of_failures);
  }
  write(text + fmt::format("{{\"keys\":{}}}\n", count));
  co_return count;
}

Task<std::uint64_t> load_store(std::shared_ptr<const detail::StoreConfig> config, Stream& dump) {
  Lines lines(dump);
  WriteWindow writes(config);
  std::uint64_t line_number = 0;
  std::uint64_t count = 0;
  std::uint64_t loaded = 0;
  bool has_head = false;
  std::optional<std::uint64_t> stated_count;
  std::string fault;
  while (const auto line = co_await lines.next()) {
    ++line_number;
    const auto text = detail::trim(detail::without_byte_order_mark(*line));
    if (text.empty()) continue;
    Packet request;
    try {
      if (!std::exchange(has_head, true)) {
        check_head(text);
        continue;
      }
      if (stated_count) throw bad_dump("it goes on after its last line");
      const auto entry = from_json(text);
      if (!entry["keys"].is_nullish()) {
        stated_count = entry["keys"].as<std::uint64_t>();
        continue;
      }
      request = request_for(entry);
      detail::check_request(request);
    } catch (const Error& error) {
      fault = fmt::format("line {}: {}", line_number, error.cause());
      break;
    }
    ++count;
    if (request.ttl == 0) continue;  // The store may have a newer one.
    co_await writes.add(std::move(request));
    ++loaded;
  }
  co_await writes.drain_to(0);
  if (fault.empty() && !stated_count) fault = "it has been cut short";
  if (fault.empty() && stated_count != count)
    fault = fmt::format("it should have {}", detail::count_of(*stated_count, "key"));
  if (!fault.empty()) throw bad_dump(fmt::format("{}; {} loaded", fault, detail::count_of(loaded, "key")));
  co_return loaded;
}

}  // namespace brood::app
