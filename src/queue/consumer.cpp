#include "queue/consumer.hpp"

#include "base/scope_exit.hpp"

namespace brood::detail {
namespace {

using std::chrono::milliseconds;

constexpr std::string_view consumer_group = "brood";

// An outcome that nobody collects is kept for a day.
constexpr std::string_view finish_script = R"(local was_pending = redis.pcall('XACK', KEYS[1], 'brood', ARGV[1]) == 1
redis.call('XDEL', KEYS[1], ARGV[1])
redis.call('XADD', KEYS[2], '*', 'ticket', ARGV[2], 'outcome', ARGV[3])
redis.call('EXPIRE', KEYS[2], 86400)
if was_pending and ARGV[4] ~= '' then redis.call('XADD', KEYS[3], '*', 'job', ARGV[4], 'error', ARGV[5], 'attempts', ARGV[6]) end)";

}  // namespace

Consumer::Consumer(const StoreConfig& config, QueueKeys keys, Runner runner, const ConsumeOptions& options)
    : keys_(std::move(keys)),
      runner_(std::move(runner)),
      concurrency_(options.concurrency),
      attempts_(options.attempts),
      dead_after_(std::chrono::ceil<milliseconds>(options.dead_after)),
      turn_(std::min({milliseconds(blocking_milliseconds(config.timeout)), dead_after_ / 4, milliseconds(250)})),
      commands_(config),
      reads_(config) {
  if (attempts_ < 1 || turn_ <= milliseconds(0))
    throw Error(std::errc::invalid_argument, "consume", keys_.jobs,
                "attempts must be at least 1, and dead_after at least 4 ms");
}

Task<> Consumer::run(std::stop_token stop) {
  co_await join_group();
  const auto heartbeat = keep_jobs_in_hand();
  co_await take_jobs(stop);
  co_await jobs_.wait();
}

Task<> Consumer::join_group() {
  try {
    co_await commands_.command("XGROUP", "CREATE", keys_.jobs, consumer_group, 0, "MKSTREAM");
  } catch (const Error& error) {
    if (!error.cause().starts_with("BUSYGROUP")) throw;
  }
}

Task<> Consumer::take_jobs(const std::stop_token& stop) {
  for (bool was_away = false; !stop.stop_requested();) {
    if (room() <= 0) {
      co_await finished_one_;
      continue;
    }
    try {
      if (was_away) {
        co_await sleep(queue_retry_pause);
        co_await join_group();
        next_look_for_idle_jobs_ = Clock::now() + dead_after_;  // Live consumers could not be heard either.
      }
      was_away = false;
      const auto taking = Clock::now() >= next_look_for_idle_jobs_ ? take_idle_jobs() : take_new_jobs();
      co_await taking;
    } catch (const Error& error) {
      if (error.code() == std::errc::permission_denied || error.cause().starts_with("NOPERM")) throw;
      was_away = true;
    }
  }
}

Task<> Consumer::take_new_jobs() {
  const auto reply = co_await reads_.command("XREADGROUP", "GROUP", consumer_group, consumer_group, "COUNT", room(),
                                             "BLOCK", turn_.count(), "STREAMS", keys_.jobs, ">");
  for (const auto& entry : entries_read(reply)) jobs_.add(work_on(entry, 1));
}

Task<> Consumer::take_idle_jobs() {
  const auto wanted = room();
  const auto idle =
      co_await reads_.command("XPENDING", keys_.jobs, consumer_group, "IDLE", dead_after_.count(), "-", "+", wanted);
  bool took_any = false;
  for (const auto& pending : idle.get<Array>()) {
    const auto& id = pending[0].get<std::string>();
    if (in_hand_.contains(id)) continue;
    const auto claimed =
        co_await reads_.command("XCLAIM", keys_.jobs, consumer_group, consumer_group, dead_after_.count(), id);
    if (!claimed[0][1].is<Array>()) continue;  // Another consumer was quicker.
    jobs_.add(work_on(claimed[0], pending[3].as<int>() + 1));
    took_any = true;
  }
  if (!took_any) next_look_for_idle_jobs_ = Clock::now() + turn_;
}

Task<> Consumer::keep_jobs_in_hand() {
  while (true) {
    co_await sleep(dead_after_ / 4);
    std::vector<Task<Value>> beats;
    try {
      for (const auto& id : in_hand_)
        beats.push_back(commands_.command("XCLAIM", keys_.jobs, consumer_group, consumer_group, 0, id, "JUSTID"));
      co_await all(std::move(beats));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): Redis is away.
    }
  }
}

Task<> Consumer::work_on(Value entry, int attempt) {
  const StreamEntry job{&entry};
  in_hand_.insert(job.id());
  const ScopeExit put_down([&] {
    in_hand_.erase(job.id());
    finished_one_.notify_all();
  });

  Outcome outcome;
  try {
    if (attempt > attempts_) {
      throw Error(std::errc::owner_dead, "run", from_stored(job.field(0))[0].as<std::string>(),
                  "its consumer died or lost touch during the last attempt");
    }
    outcome = co_await runner_(job.field(0));
  } catch (...) {
    outcome = Outcome::of(std::current_exception());
  }

  if (outcome.failure && attempt < attempts_) {
    co_await hand_back(job.id(), attempt);
  } else {
    co_await finish(job, outcome, std::min(attempt, attempts_));
  }
}

Task<> Consumer::finish(StreamEntry entry, const Outcome& outcome, int attempts) {
  const auto failed_job = outcome.failure ? std::string_view(entry.field(0)) : std::string_view();
  const auto error = outcome.failure.value_or("");
  while (true) {
    try {
      co_await commands_.command("EVAL", finish_script, 3, keys_.jobs, entry.field(1), keys_.failed, entry.id(),
                                 entry.field(2), outcome.stored, failed_job, error, attempts);
      co_return;
    } catch (const Error& failure) {
      if (failure.code() == std::errc::permission_denied || failure.code() == std::errc::invalid_argument ||
          failure.cause().starts_with("NOPERM"))
        throw;
    }
    co_await sleep(queue_retry_pause);
  }
}

// It is made to look nearly abandoned, so that any consumer tries it again after a pause that grows.
Task<> Consumer::hand_back(std::string id, int attempt) {
  const auto pause = std::min(milliseconds(100) * (1 << std::min(attempt - 1, 16)), dead_after_);
  in_hand_.erase(id);
  try {
    co_await commands_.command("XCLAIM", keys_.jobs, consumer_group, consumer_group, 0, id, "IDLE",
                               (dead_after_ - pause).count(), "JUSTID");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is then taken over in the usual way.
  }
}

}  // namespace brood::detail
