#include "queue/submitter.hpp"

#include <brood/core/join.hpp>

#include "base/scope_exit.hpp"
#include "store/connection.hpp"
#include "store/packet.hpp"

namespace brood::detail {
namespace {

/// Of `StoreOptions::timeout`: a restart with much to load should not fail a batch.
constexpr int timeouts_of_patience = 12;
constexpr int most_losses = 10;

}  // namespace

Submitter::Submitter(std::string_view queue, const StoreOptions& options)
    : name(queue),
      config(StoreConfig::of(options)),
      broker(Broker::of(config, queue)),
      settler_([this](std::int64_t ticket, std::string outcome) { settle(ticket, std::move(outcome)); }) {
  broker->lost.on([this] { may_have_lost_jobs_ = has_had_contact_ = true; });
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
      waiting.id = co_await self->broker->add(ticket, waiting.job);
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

void Submitter::settle(std::int64_t ticket, std::string outcome) {
  const auto found = waiting_.extract(ticket);
  if (!found) return;  // It was cancelled, or has run twice.
  found.mapped()->outcome = std::move(outcome);
  found.mapped()->settled.notify_all();
}

Task<> Submitter::collect_outcomes() {
  const auto turn = longest_wait_for(*config);
  for (auto last_contact = Clock::now(), last_check = last_contact; !waiting_.empty();) {
    try {
      // Redis evicts a key without a word. It takes a whole stream, so the oldest job shows it.
      if (Clock::now() - last_check >= turn) {
        const bool has_lost_one = co_await restore_lost_jobs(1);
        may_have_lost_jobs_ |= has_lost_one;
        last_check = Clock::now();
      }
      if (std::exchange(may_have_lost_jobs_, false)) co_await restore_lost_jobs(waiting_.size());
      if (!waiting_.empty()) co_await broker->read_outcomes(turn, settler_);
      last_contact = Clock::now();
      continue;
    } catch (const Error& error) {
      may_have_lost_jobs_ = true;
      const bool has_given_up =
          !may_pass(error) || Clock::now() - last_contact > config->timeout * timeouts_of_patience;
      while (has_given_up && !waiting_.empty())
        settle(waiting_.begin()->first, Outcome::of(std::current_exception()).stored);
    }
    if (!waiting_.empty()) co_await sleep(queue_retry_pause);
  }
}

// A job goes only once it has an outcome, so one that has neither has been lost.
Task<bool> Submitter::restore_lost_jobs(std::size_t most) {
  std::vector<std::int64_t> tickets;
  std::vector<Task<bool>> looks;
  for (const auto& [ticket, waiting] : waiting_) {
    if (tickets.size() == most) break;
    if (waiting->id.empty()) continue;
    tickets.push_back(ticket);
    looks.push_back(broker->holds(waiting->id));
  }
  const auto held = co_await all(std::move(looks));
  std::vector<std::int64_t> missing;
  for (std::size_t index = 0; index < tickets.size(); ++index) {
    if (!held[index]) missing.push_back(tickets[index]);
  }
  for (bool had_any = true; had_any && !missing.empty();) {
    had_any = co_await broker->read_outcomes({}, settler_);
    std::erase_if(missing, [this](std::int64_t ticket) { return !waiting_.contains(ticket); });
  }
  for (const auto ticket : missing) co_await add_again(ticket);
  co_return !missing.empty();
}

Task<> Submitter::add_again(std::int64_t ticket) {
  if (!waiting_.contains(ticket)) co_return;
  if (waiting_.at(ticket)->losses == most_losses) {
    const Error error(std::errc::not_enough_memory, "run a job of the queue", name,
                      "it or its outcome has been lost eleven times; if Redis evicts keys, set its maxmemory-policy to "
                      "noeviction");
    co_return settle(ticket, Outcome::of(std::make_exception_ptr(error)).stored);
  }
  const auto id = co_await broker->add(ticket, waiting_.at(ticket)->job);
  if (!waiting_.contains(ticket)) co_return;
  waiting_.at(ticket)->id = id;
  ++waiting_.at(ticket)->losses;
}

}  // namespace brood::detail
