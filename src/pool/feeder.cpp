#include "pool/feeder.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t largest_batch = 128;
constexpr auto longest_batch = std::chrono::milliseconds(1);

}  // namespace

Task<> Feeder::serve() {
  auto& pool = worker_->pool();
  const auto may_have_job = [this] { return !taken_back_->empty() || worker_->may_have_job(); };
  while (!is_leaving_ || !taken_back_->empty()) {
    if (!pool.is_closed()) process_.start_ahead();
    if (!may_have_job()) co_await pool.news.until(may_have_job);
    auto first = take(false);
    if (!first) continue;
    bool may_batch = takes_batches_ && !first->job->extras;
    if (may_batch) may_batch = co_await process_.is_ready();
    const auto running = may_batch ? run_batch(std::move(*first)) : run_alone(std::move(*first), false);
    co_await running;
  }
  co_await process_.stop();
}

/// `only_shared` leaves any job that is for this worker alone.
std::optional<TakenJob> Feeder::take(bool only_shared) {
  while (true) {
    TakenJob taken;
    if (!taken_back_->empty()) {
      taken = std::move(taken_back_->front());
      taken_back_->pop_front();
    } else if (const auto found = is_leaving_ ? std::nullopt : worker_->try_next_job(only_shared)) {
      taken.job = *found;
      is_leaving_ = taken.job == nullptr;
    }
    if (taken.job == nullptr) return std::nullopt;
    try {
      if (worker_->context_for(*taken.job).stop_requested()) throw job_cancelled();
      if (taken.request.is<Undefined>()) taken.request = JobProcess::request_for(*taken.job);
      worker_->set_busy(true);
      return taken;
    } catch (...) {
      taken.job->error = std::current_exception();
    }
    // Outside the handler, so that this thread has let go of the error when the caller's gets it.
    worker_->context_for(*taken.job).end();
    worker_->finish(*taken.job);
  }
}

Task<> Feeder::run_alone(TakenJob taken, bool is_sent) {
  {
    RunningJob context = worker_->context_for(*taken.job);
    try {
      const auto token = context.stop_token();
      co_await race(attempt(context, taken.request, is_sent), fail_when_stopped(token));
    } catch (...) {
      taken.job->error = std::current_exception();
    }
    context.end();
  }
  co_await process_.discard_if_in_doubt();
  worker_->finish(*taken.job);
}

Task<> Feeder::attempt(RunningJob& context, const Value& request, bool is_sent) {
  auto& job = context.job();
  for (int retries = job.extras ? job.extras->options.retries : 0;; --retries) {
    if (!is_sent) {
      co_await process_.get_ready();
      context.begin();
      process_.send(request);
    }
    if (const auto reply = co_await process_.next_reply(&context)) co_return JobProcess::settle(job, request, *reply);
    const auto error = co_await process_.explain_death();
    if (retries <= 0) throw Error(error);
  }
}

// It takes no more than its share of the queue, and nothing that a set-up must come before.
void Feeder::fill(Batch& batch, TakenJob first) {
  const auto& pool = worker_->pool();
  const auto waiting = pool.queued() + taken_back_->size();
  const auto wanted = waiting == 0 ? 1 : std::min(batch_size_, 1 + waiting / std::max(pool.size(), 1U));
  auto& calls = batch.message["calls"].emplace<Array>();
  calls.reserve(wanted);
  for (std::optional next(std::move(first)); next; next = calls.size() < wanted ? take(true) : std::nullopt) {
    if (!calls.empty() && (next->job->extras || !process_.is_set_up())) {
      taken_back_->push_front(std::move(*next));
      worker_->pool().news.ring();
      break;
    }
    batch.jobs.push_back(next->job);
    calls.push_back(std::move(next->request));
  }
}

Task<> Feeder::run_batch(TakenJob first) {
  Batch batch;
  fill(batch, std::move(first));
  const auto began = Clock::now();
  bool is_sent = false;
  try {
    process_.send_batch(batch.message);
    is_sent = true;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): sent one by one, only the job that is at fault fails.
  }
  auto& calls = batch.message["calls"].get<Array>();
  if (is_sent) co_await within(settle_up_to(batch, calls.size()), longest_batch);
  const bool was_brief = batch.settled == calls.size() && Clock::now() - began < longest_batch;
  batch_size_ = was_brief ? std::min(batch_size_ * 2, largest_batch) : std::max<std::size_t>(batch.settled / 2, 1);
  if (batch.settled == calls.size()) co_return;

  const auto begun = is_sent ? process_.revoke_batch() : 1;
  for (auto index = calls.size(); index > begun; --index)
    taken_back_->push_front({batch.jobs[index - 1], std::move(calls[index - 1])});
  worker_->pool().news.ring();
  // Only the last that has begun can still be running, or be to blame for a crash.
  co_await settle_up_to(batch, begun - 1);
  for (; batch.settled < begun; ++batch.settled) {
    worker_->set_busy(true);
    TakenJob rest{batch.jobs[batch.settled], std::move(calls[batch.settled])};
    const auto running = run_alone(std::move(rest), std::exchange(is_sent, false));
    co_await running;
  }
}

/// It stops short if the process has gone.
Task<> Feeder::settle_up_to(Batch& batch, std::size_t count) {
  const auto& calls = batch.message["calls"].get<Array>();
  for (; batch.settled < count; ++batch.settled) {
    const auto reply = co_await process_.next_reply();
    if (!reply) break;
    JobProcess::settle(*batch.jobs[batch.settled], calls[batch.settled], *reply);
    worker_->finish(*batch.jobs[batch.settled]);
  }
}

}  // namespace brood::detail
