#include "store/client/dump.hpp"

#include <boost/algorithm/hex.hpp>
#include <fmt/core.h>

#include <array>
#include <charconv>
#include <deque>

#include <brood/core/limit.hpp>
#include <brood/io/lines.hpp>
#include <brood/value/json.hpp>

#include "base/text.hpp"
#include "base/wtf8.hpp"
#include "store/client/key_pages.hpp"
#include "store/lmdb/records.hpp"

namespace brood::detail {
namespace {

constexpr int dump_version = 1;

Error bad_dump(std::string_view cause) { return {std::errc::bad_message, "read", "the dump", cause}; }

void put_bytes(Value& entry, const std::string& name, const std::string& bytes) {
  // Escaping control characters could make it six times as long.
  const bool is_text =
      is_utf8(bytes) &&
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

enum class QueueKey : std::uint8_t { none, of_waiting_job, of_failures };

/// A lease or a reply counts as none: it is of use only to a process that is running now. queue/store_broker.hpp has
/// the layout.
QueueKey queue_key_kind(std::string_view key) {
  if (!key.starts_with(queue_key_prefix)) return QueueKey::none;
  std::size_t name_size = 0;
  const char* colon = std::from_chars(key.data() + queue_key_prefix.size(), key.data() + key.size(), name_size).ptr;
  const auto rest = key.substr(std::min(key.size(), static_cast<std::size_t>(colon - key.data()) + 1 + name_size));
  if (rest.starts_with("/lease/") || rest.starts_with("/reply/")) return QueueKey::none;
  return rest.starts_with("/job/") ? QueueKey::of_waiting_job : QueueKey::of_failures;
}

Packet request_for(const Value& entry, bool takes_jobs) {
  Packet request{.op = Op::set, .key = take_bytes(entry, "key"), .value = take_bytes(entry, "value")};
  if (queue_key_kind(request.key) == QueueKey::none) {
    check_user_key(request.key);
  } else if (!takes_jobs) {
    throw bad_dump("from here on it has queued or failed jobs, which cannot move to Redis; run or discard them first");
  }
  if (!entry["expires"].is_nullish())
    request.ttl = std::max(entry["expires"].as<double>() - static_cast<double>(milliseconds_since_1970()), 0.0);
  return request;
}

/// Keeps enough writes in flight to share each sync, in bounded memory.
class WriteWindow {
 public:
  explicit WriteWindow(Backend& store) : store_(&store) {}

  Task<> add(Packet request) {
    const auto size = 2048 + request.value.value().size();
    writes_.emplace_back(store_->perform(std::move(request)), size);
    bytes_ += size;
    co_await drain_to(largest_backlog / 2);
  }

  Task<> drain_to(std::size_t most_bytes) {
    for (; bytes_ > most_bytes; writes_.pop_front()) {
      co_await writes_.front().first;
      bytes_ -= writes_.front().second;
    }
  }

 private:
  Backend* store_;
  std::deque<std::pair<Task<Packet>, std::size_t>> writes_;
  std::size_t bytes_ = 0;
};

}  // namespace

Task<std::uint64_t> dump_store(Backend& store, const Function<void(std::string_view)>& write) {
  constexpr std::size_t reads_at_once = 64;
  std::string text = to_json(Object{{"brood_store_dump", dump_version}}) + '\n';
  std::uint64_t count = 0;
  const auto dump_key = [&](const std::string& key) -> Task<> {
    const auto reading = store.perform({.op = Op::get, .number = 1, .key = key});
    const auto found = co_await reading;
    if (!found.value) co_return;
    Value entry = Object();
    put_bytes(entry, "key", key);
    put_bytes(entry, "value", *found.value);
    if (found.number >= 0) entry["expires"] = static_cast<double>(milliseconds_since_1970()) + found.number;
    text.append(to_json(entry)).push_back('\n');
    ++count;
    if (text.size() > std::size_t{64} << 10) write(std::exchange(text, {}));
  };
  for (KeyPages pages(store, ""); pages.has_more();) {
    const auto keys = co_await pages.next();
    co_await each_limit(keys, reads_at_once, dump_key);
  }
  // In this order, so that a job which fails meanwhile is found as one or the other.
  static constexpr std::array kinds{QueueKey::of_waiting_job, QueueKey::of_failures};
  for (const auto kind : kinds) {
    for (KeyPages pages(store, std::string(queue_key_prefix)); pages.has_more();) {
      auto keys = co_await pages.next();
      std::erase_if(keys, [kind](const std::string& key) { return queue_key_kind(key) != kind; });
      co_await each_limit(keys, reads_at_once, dump_key);
    }
  }
  write(text + fmt::format("{{\"keys\":{}}}\n", count));
  co_return count;
}

Task<std::uint64_t> load_store(Backend& store, Stream& dump, bool takes_jobs) {
  Lines lines(dump);
  WriteWindow writes(store);
  std::uint64_t line_number = 0;
  std::uint64_t count = 0;
  std::uint64_t loaded = 0;
  bool has_head = false;
  std::optional<std::uint64_t> stated_count;
  std::string fault;
  while (const auto line = co_await lines.next()) {
    ++line_number;
    const auto text = trim(without_byte_order_mark(*line));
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
      request = request_for(entry, takes_jobs);
      check_request(request);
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
  if (fault.empty() && stated_count != count) fault = fmt::format("it should have {}", count_of(*stated_count, "key"));
  if (!fault.empty()) throw bad_dump(fmt::format("{}; {} loaded", fault, count_of(loaded, "key")));
  co_return loaded;
}

}  // namespace brood::detail
