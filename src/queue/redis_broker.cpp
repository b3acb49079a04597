#include "queue/redis_broker.hpp"

#include <brood/core/join.hpp>

#include "queue/redis_stream.hpp"

namespace brood::detail {
namespace {

constexpr std::string_view consumer_group = "brood";

// A script that fails undoes nothing, so it first touches the keys that could be of the wrong type.
constexpr std::string_view finish_script = R"(redis.call('XLEN', KEYS[2])
redis.call('XLEN', KEYS[3])
local was_pending = redis.pcall('XACK', KEYS[1], 'brood', ARGV[1]) == 1
redis.call('XDEL', KEYS[1], ARGV[1])
redis.call('XADD', KEYS[2], '*', 'ticket', ARGV[2], 'outcome', ARGV[3])
redis.call('EXPIRE', KEYS[2], ARGV[7])
if was_pending and ARGV[4] ~= '' then redis.call('XADD', KEYS[3], '*', 'job', ARGV[4], 'error', ARGV[5], 'attempts', ARGV[6]) end)";

LeasedJob leased_job(const Value& stream_entry, int attempt) {
  const StreamEntry entry{&stream_entry};
  return {entry.id(), entry.field(0), entry.field(1), entry.field(2), attempt};
}

/// Those of XREAD's or XREADGROUP's reply for one stream.
const Array& entries_read(const Value& reply) {
  static const Array none;
  return reply.is_nullish() ? none : reply[0][1].get<Array>();
}

}  // namespace

RedisBroker::RedisBroker(const StoreConfig& config, std::string_view queue, std::string_view own_name)
    : jobs_(stream_key(config.app, queue, "jobs")),
      failed_(stream_key(config.app, queue, "failed")),
      replies_(stream_key(config.app, queue, "replies/").append(own_name)),
      commands_(config),
      reads_(config) {
  for (auto* connection : {&commands_, &reads_}) connection->lost().on([this] { lost.emit(); });
  commands_.lost().on([this] { reads_.disconnect(); });  // The next connection may reach another server.
}

Task<std::string> RedisBroker::add(std::int64_t ticket, const std::string& job) {
  const auto id = co_await commands_.command("XADD", jobs_, "*", "job", job, "reply-to", replies_, "ticket", ticket);
  co_return id.as<std::string>();
}

// Not a read, which a replica that has been cut off from the primary would answer for ever.
Task<bool> RedisBroker::holds(std::string id) {
  constexpr std::string_view script =
      "redis.call('XDEL', KEYS[1], '0-1') return #redis.call('XRANGE', KEYS[1], ARGV[1], ARGV[1])";
  const auto found = co_await commands_.command("EVAL", script, 1, jobs_, id);
  co_return found == 1;
}

// Outcomes are deleted only once they have been read, so a lost connection loses none.
Task<bool> RedisBroker::read_outcomes(std::chrono::milliseconds longest_wait, const OutcomeUser& use) {
  const auto reading = longest_wait.count() > 0 ? reads_.command("XREAD", "COUNT", 256, "BLOCK", longest_wait.count(),
                                                                 "STREAMS", replies_, 0)
                                                : reads_.command("XREAD", "COUNT", 256, "STREAMS", replies_, 0);
  const auto reply = co_await reading;
  std::vector<Task<Value>> deletions;
  for (const auto& each : entries_read(reply)) {
    const StreamEntry entry{&each};
    deletions.push_back(reads_.command("XDEL", replies_, entry.id()));
    use(stored_count(entry.field(0)).value_or(0), entry.field(1));
  }
  const bool had_any = !deletions.empty();
  co_await all(std::move(deletions));
  co_return had_any;
}

Task<std::vector<SetAsideJob>> RedisBroker::failed() {
  const auto entries =
      co_await commands_.send(RedisConnection::Access::read, failed_, resp::command("XRANGE", failed_, "-", "+"));
  std::vector<SetAsideJob> jobs;
  for (const auto& each : entries.get<Array>()) {
    const StreamEntry entry{&each};
    jobs.push_back({entry.id(), entry.field(0), entry.field(1), from_stored(entry.field(2)).as<int>()});
  }
  co_return jobs;
}

Task<bool> RedisBroker::discard(std::string id) {
  const auto deleted = co_await commands_.command("XDEL", failed_, id);
  co_return deleted == 1;
}

Task<> RedisBroker::join(std::chrono::milliseconds lease) {
  try {
    co_await commands_.command("XGROUP", "CREATE", jobs_, consumer_group, 0, "MKSTREAM");
  } catch (const Error& error) {
    if (!error.cause().starts_with("BUSYGROUP")) throw;
  }
  // After an absence, live consumers could not be heard either.
  next_look_for_idle_jobs_ = Clock::now() + std::exchange(lease_, lease);
}

Task<std::vector<LeasedJob>> RedisBroker::take(std::int64_t most, std::chrono::milliseconds longest_wait,
                                               const std::set<std::string>& in_hand) {
  std::vector<LeasedJob> jobs;
  if (Clock::now() >= next_look_for_idle_jobs_) {
    jobs = co_await take_idle(most, in_hand);
    if (jobs.empty()) next_look_for_idle_jobs_ = Clock::now() + longest_wait;
    co_return jobs;
  }
  const auto reply = co_await reads_.command("XREADGROUP", "GROUP", consumer_group, consumer_group, "COUNT", most,
                                             "BLOCK", longest_wait.count(), "STREAMS", jobs_, ">");
  for (const auto& entry : entries_read(reply)) jobs.push_back(leased_job(entry, 1));
  co_return jobs;
}

Task<std::vector<LeasedJob>> RedisBroker::take_idle(std::int64_t most, const std::set<std::string>& in_hand) {
  const auto idle = co_await reads_.command("XPENDING", jobs_, consumer_group, "IDLE", lease_.count(), "-", "+", most);
  std::vector<LeasedJob> jobs;
  for (const auto& pending : idle.get<Array>()) {
    const auto& id = pending[0].get<std::string>();
    if (in_hand.contains(id)) continue;
    const auto claimed = co_await reads_.command("XCLAIM", jobs_, consumer_group, consumer_group, lease_.count(), id);
    // Another consumer may have been quicker.
    if (claimed[0][1].is<Array>()) jobs.push_back(leased_job(claimed[0], pending[3].as<int>() + 1));
  }
  co_return jobs;
}

Task<> RedisBroker::renew(std::string id, std::chrono::milliseconds time) {
  co_await commands_.command("XCLAIM", jobs_, consumer_group, consumer_group, 0, id, "IDLE", (lease_ - time).count(),
                             "JUSTID");
}

Task<> RedisBroker::finish(const LeasedJob& job, const Outcome& outcome) {
  const auto failed_job = outcome.failure ? std::string_view(job.job) : std::string_view();
  const auto error = outcome.failure.value_or("");
  co_await commands_.command("EVAL", finish_script, 3, jobs_, job.submitter, failed_, job.id, job.ticket,
                             outcome.stored, failed_job, error, job.attempt, outcome_lifetime.count());
}

}  // namespace brood::detail
