#include "queue/submitter.hpp"

#include <random>

#include <brood/core/join.hpp>

#include "base/scope_exit.hpp"
#include "queue/outcome.hpp"
#include "store/packet.hpp"
#include "store/stored_value.hpp"

namespace brood::detail {
namespace {

/// Of `StoreOptions::timeout`: a restart with much to load should not fail a batch.
constexpr int timeouts_of_patience = 12;

std::string unique_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

std::shared_ptr<const StoreConfig> redis_config(std::string_view queue, const StoreOptions& options) {
  auto config = StoreConfig::of(options);
  if (config->redis) return config;
  throw Error(std::errc::not_supported, "open the queue", queue,
              "a queue needs a redis:// store; on one machine, use a Pool");
}

}  // namespace

Submitter::Submitter(std::string_view name, const StoreOptions& options)
    : config(redis_config(name, options)),
      keys(*config, name),
      commands(*config),
      replies_(*config),
      reply_key_(keys.prefix + "replies/" + unique_name()) {
  for (auto* connection : {&commands, &replies_})
    connection->lost().on([this] { may_have_lost_jobs_ = has_had_contact_ = true; });
}

Task<std::string> Submitter::submit(std::shared_ptr<Submitter> self, std::string job) {
  if (job.size() > largest_stored_value)
    throw Error(std::errc::message_size, "submit", "a job", "its arguments are larger than 64 MiB");
  Waiting waiting{std::move(job)};
  const auto ticket = ++self->last_ticket_;
  self->waiting_[ticket] = &waiting;
  const ScopeExit forget([&] {
    self->waiting_.erase(ticket);
    if (self->waiting_.empty() && !waiting.outcome) self->collecting_.cancel();
  });

  for (const auto began = Clock::now(); waiting.id.empty();) {
    try {
      waiting.id = (co_await self->add(ticket, waiting.job)).as<std::string>();
    } catch (const Error& error) {
      const bool is_away = error.code() == std::errc::connection_reset || error.code() == std::errc::timed_out;
      if (!is_away || !self->has_had_contact_ || Clock::now() - began > self->config->timeout * timeouts_of_patience)
        throw;
    }
  }
  if (!self->collecting_.pending()) self->collecting_ = self->collect_outcomes();
  while (!waiting.outcome) co_await waiting.settled;
  co_return std::move(*waiting.outcome);
}

Task<Value> Submitter::add(std::int64_t ticket, const std::string& job) {
  return commands.command("XADD", keys.jobs, "*", "job", job, "reply-to", reply_key_, "ticket", ticket);
}

void Submitter::settle(std::int64_t ticket, std::string outcome) {
  const auto found = waiting_.extract(ticket);
  if (!found) return;  // It was cancelled, or has run twice.
  found.mapped()->outcome = std::move(outcome);
  found.mapped()->settled.notify_all();
}

Task<> Submitter::collect_outcomes() {
  for (auto last_contact = Clock::now(); !waiting_.empty();) {
    try {
      if (std::exchange(may_have_lost_jobs_, false)) co_await restore_lost_jobs();
      if (!waiting_.empty()) co_await read_outcomes(true);
      last_contact = Clock::now();
      continue;
    } catch (const Error&) {
      may_have_lost_jobs_ = true;
      const bool has_given_up = Clock::now() - last_contact > config->timeout * timeouts_of_patience;
      while (has_given_up && !waiting_.empty())
        settle(waiting_.begin()->first, Outcome::of(std::current_exception()).stored);
    }
    co_await sleep(queue_retry_pause);
  }
}

// Outcomes are deleted only once they have been read, so a lost connection loses none.
Task<bool> Submitter::read_outcomes(bool wait) {
  const auto reading = wait ? replies_.command("XREAD", "COUNT", 256, "BLOCK", blocking_milliseconds(config->timeout),
                                               "STREAMS", reply_key_, 0)
                            : replies_.command("XREAD", "COUNT", 256, "STREAMS", reply_key_, 0);
  const auto reply = co_await reading;
  std::vector<Task<Value>> deletions;
  for (const auto& each : entries_read(reply)) {
    const StreamEntry entry{&each};
    deletions.push_back(replies_.command("XDEL", reply_key_, entry.id()));
    settle(stored_count(entry.field(0)).value_or(0), entry.field(1));
  }
  const bool had_any = !deletions.empty();
  co_await all(std::move(deletions));
  co_return had_any;
}

// A consumer deletes a job and adds its outcome in one step, so one that has neither has been lost.
Task<> Submitter::restore_lost_jobs() {
  std::vector<std::int64_t> tickets;
  std::vector<Task<Value>> looks;
  for (const auto& [ticket, waiting] : waiting_) {
    if (waiting->id.empty()) continue;
    tickets.push_back(ticket);
    looks.push_back(commands.command("XRANGE", keys.jobs, waiting->id, waiting->id));
  }
  const auto found = co_await all(std::move(looks));
  for (bool had_any = true; had_any;) had_any = co_await read_outcomes(false);

  for (std::size_t index = 0; index < tickets.size(); ++index) {
    const auto ticket = tickets[index];
    if (!found[index].get<Array>().empty() || !waiting_.contains(ticket)) continue;
    const auto id = co_await add(ticket, waiting_.at(ticket)->job);
    if (waiting_.contains(ticket)) waiting_.at(ticket)->id = id.get<std::string>();
  }
}

}  // namespace brood::detail
