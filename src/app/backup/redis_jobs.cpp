#include "app/backup/redis_jobs.hpp"

#include "store/stored_value.hpp"

namespace brood::app {
namespace {

using detail::QueueKey;
using detail::stream_key;
using detail::StreamEntry;

/// Redis's own ids are MILLISECONDS-COUNT.
std::string id_in_dump(StreamEntry entry) {
  if (entry.field_count() > 3) return entry.field(3);
  const auto& id = entry.id();
  return QueueKey::make_id(std::stoll(id), "redis", std::stoll(id.substr(id.find('-') + 1)));
}

}  // namespace

RedisJobs::RedisJobs(const detail::StoreConfig& config) : app_(config.app), redis_(config) {}

Task<std::set<std::string>> RedisJobs::find_queues() {
  std::set<std::string> queues;
  for (std::optional<std::string> cursor = ""; cursor;) {
    const auto page = co_await redis_.scan("", stream_key(app_, "*", "*"), "stream", *cursor);
    for (const auto& each : page.keys) {
      const auto key = each.get<std::string>().substr(app_.size() + 1);
      if (key.ends_with("/jobs") || key.ends_with("/failed")) queues.insert(key.substr(0, key.rfind('/')));
    }
    cursor = page.cursor;
  }
  co_return queues;
}

// Only as far as it goes now, since a busy queue may grow as fast as it is read.
Task<> RedisJobs::read_stream(std::string key, const Function<void(StreamEntry)>& use) {
  const auto newest = co_await redis_.send(detail::RedisConnection::Access::read, key,
                                           detail::resp::command("XREVRANGE", key, "+", "-", "COUNT", 1));
  if (newest.get<Array>().empty()) co_return;
  const auto last = StreamEntry{&newest[0]}.id();
  for (std::string from = "-";;) {
    const auto page = co_await redis_.send(detail::RedisConnection::Access::read, key,
                                           detail::resp::command("XRANGE", key, from, last, "COUNT", 64));
    const auto& entries = page.get<Array>();
    if (entries.empty()) co_return;
    for (const auto& entry : entries) use({&entry});
    from = '(' + StreamEntry{&entries.back()}.id();
  }
}

Task<> RedisJobs::read(const KeyUser& use) {
  const auto queues = co_await find_queues();
  for (const auto& queue : queues) {
    const Function<void(StreamEntry)> use_waiting = [&](StreamEntry job) {
      use(QueueKey{queue, "job", id_in_dump(job)}.to_string(), job.field(0));
    };
    const Function<void(StreamEntry)> use_failed = [&](StreamEntry job) {
      const auto id = id_in_dump(job);
      const Value error = Array{job.field(1), detail::from_stored(job.field(2))};
      use(QueueKey{queue, "error", id}.to_string(), detail::to_stored(error).value());
      use(QueueKey{queue, "failed", id}.to_string(), job.field(0));
    };
    // In this order, so that a job which fails meanwhile is found as one or the other.
    co_await read_stream(stream_key(app_, queue, "jobs"), use_waiting);
    co_await read_stream(stream_key(app_, queue, "failed"), use_failed);
  }
}

Task<> RedisJobs::open(std::string queue) {
  if (!opened_.insert(queue).second) co_return;
  std::string_view kind = "job";
  const Function<void(StreamEntry)> note = [&](StreamEntry job) { remember({queue, kind, id_in_dump(job)}); };
  co_await read_stream(stream_key(app_, queue, "jobs"), note);
  kind = "failed";
  co_await read_stream(stream_key(app_, queue, "failed"), note);
}

// Redis counts a waiting job's attempts itself, so those start again.
Task<> RedisJobs::add(QueueKey key, std::string value) {
  if (key.kind == "failed" || key.kind == "error")
    co_await add_failure(key, std::move(value));
  else if (key.kind == "job" && remember(key))
    co_await redis_.command("XADD", stream_key(app_, key.queue, "jobs"), "*", "job", value, "reply-to",
                            stream_key(app_, key.queue, "replies/nobody"), "ticket", 0, "origin", key.id);
}

Task<> RedisJobs::add_failure(QueueKey key, std::string value) {
  const bool is_error = key.kind == "error";
  auto other = halves_.extract(QueueKey{key.queue, is_error ? "failed" : "error", key.id}.to_string());
  if (!other) halves_[key.to_string()] = value;
  if (!other || !remember({key.queue, "failed", key.id})) co_return;
  const auto& job = is_error ? other.mapped() : value;
  const auto error = detail::from_stored(is_error ? value : other.mapped());
  co_await redis_.command("XADD", stream_key(app_, key.queue, "failed"), "*", "job", job, "error",
                          error[0].as<std::string>(), "attempts", error[1].as<int>(), "origin", key.id);
}

}  // namespace brood::app
