#include "queue/store_broker.hpp"

#include <brood/core/join.hpp>

#include "queue/queue_key.hpp"
#include "store/client/key_pages.hpp"
#include "store/client/loop_backend.hpp"
#include "store/lmdb/records.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t inbox_size = 1024;
constexpr auto id_digits = QueueKey::id_digits;

/// No UTF-8 text begins so.
std::string topic_for(std::string_view prefix) { return '\xFF' + std::string(prefix.substr(1)); }

double ttl_of(std::chrono::milliseconds time) { return static_cast<double>(time.count()); }

}  // namespace

StoreBroker::StoreBroker(std::shared_ptr<const StoreConfig> config, std::string_view queue, std::string own_name)
    : config_(std::move(config)),
      queue_(queue),
      own_name_(std::move(own_name)),
      jobs_{key_of("job", "")},
      replies_{key_of("reply", own_name_ + '/')} {
  constexpr std::size_t longest_name = 300;
  if (queue.size() > longest_name || queue.find('\0') != std::string_view::npos)
    throw Error(std::errc::invalid_argument, "open", "a queue", "its name is longer than 300 bytes, or holds a NUL");
}

std::string StoreBroker::key_of(std::string_view kind, std::string_view id) const {
  return QueueKey{queue_, kind, id}.to_string();
}

Task<Packet> StoreBroker::ask(Op op, std::string key, std::optional<std::string> value, double ttl) const {
  const double step = op == Op::incr ? 1 : 0;
  return loop_backend(config_).perform(
      {.op = op, .number = step, .ttl = ttl, .key = std::move(key), .value = std::move(value)});
}

Task<> StoreBroker::listen(Inbox& inbox) {
  const auto hear = [this, &inbox](const Packet& news) {
    if (news.op == Op::gap) lost.emit();
    inbox.is_behind |= !news.value || inbox.ids.size() >= inbox_size;
    if (!inbox.is_behind) inbox.ids.push_back(news.value.value_or(""));
    inbox.arrived.notify_all();
  };
  if (!inbox.ear) inbox.ear.emplace(loop_backend(config_), topic_for(inbox.prefix), hear);
  co_await ask(Op::subscribe, topic_for(inbox.prefix));
}

Task<> StoreBroker::refill(Inbox& inbox, std::chrono::milliseconds longest_wait) {
  const auto until_news = [&]() -> Task<> { co_await inbox.arrived; };
  if (inbox.ids.empty() && !inbox.is_behind) co_await within(until_news(), longest_wait);
  const bool is_stale = Clock::now() - inbox.listed >= longest_wait;
  if (!is_stale && !(inbox.ids.empty() && inbox.is_behind)) co_return;

  if (is_stale) {
    inbox.cursor.reset();
    inbox.listed = Clock::now();
  }
  inbox.ids.clear();
  inbox.is_behind = false;
  std::vector<std::string> ids;
  do {  // A page may be all of keys that have been deleted.
    const auto listing = loop_backend(config_).perform(
        {.op = Op::list, .number = inbox_size, .key = inbox.prefix, .expected = inbox.cursor});
    const auto page = co_await listing;
    ids = keys_in(page, "");
    inbox.cursor = page.expected;
  } while (ids.empty() && inbox.cursor);
  inbox.ids.insert(inbox.ids.begin(), ids.begin(), ids.end());
  inbox.is_behind |= inbox.cursor.has_value();
}

Task<std::string> StoreBroker::add(std::int64_t ticket, const std::string& job) {
  auto id = QueueKey::make_id(static_cast<std::int64_t>(milliseconds_since_1970()), own_name_, ticket);
  // A full store refuses only this, so that consumers can still empty it.
  const auto adding =
      loop_backend(config_).perform({.op = Op::set, .number = 1, .key = jobs_.prefix + id, .value = job});
  co_await adding;
  co_await ask(Op::publish, topic_for(jobs_.prefix), id);
  co_return id;
}

Task<bool> StoreBroker::holds(std::string id) {
  const auto left = co_await ask(Op::ttl, jobs_.prefix + id);
  co_return left.number != Packet::no_key;
}

Task<bool> StoreBroker::read_outcomes(std::chrono::milliseconds longest_wait, const OutcomeUser& use) {
  if (!replies_.ear) co_await listen(replies_);
  co_await refill(replies_, longest_wait);
  std::vector<Task<Packet>> deletions;
  for (; !replies_.ids.empty(); replies_.ids.pop_front()) {
    const auto id = replies_.ids.front();
    auto outcome = co_await ask(Op::get, replies_.prefix + id);
    if (!outcome.value) continue;
    deletions.push_back(ask(Op::del, replies_.prefix + id));
    use(std::stoll(id.substr(id.size() - id_digits)), std::move(*outcome.value));
  }
  const bool had_any = !deletions.empty();
  co_await all(std::move(deletions));
  co_return had_any;
}

Task<std::vector<SetAsideJob>> StoreBroker::failed() {
  std::vector<SetAsideJob> jobs;
  const auto prefix = key_of("failed", "");
  for (KeyPages pages(loop_backend(config_), prefix); pages.has_more();) {
    const auto keys = co_await pages.next();
    for (const auto& key : keys) {
      const auto id = key.substr(prefix.size());
      const auto [job, error] = co_await all(ask(Op::get, key_of("failed", id)), ask(Op::get, key_of("error", id)));
      if (!job.value || !error.value) continue;
      const auto details = from_stored(error.value);
      jobs.push_back({id, *job.value, details[0].as<std::string>(), details[1].as<int>()});
    }
  }
  co_return jobs;
}

Task<bool> StoreBroker::discard(std::string id) {
  const auto answers = co_await all(ask(Op::del, key_of("failed", id)), ask(Op::del, key_of("error", id)));
  co_return std::get<0>(answers).number != 0;
}

Task<> StoreBroker::join(std::chrono::milliseconds lease) {
  lease_ = lease;
  co_await listen(jobs_);
  co_await holds("");  // A store that cannot be opened says so now.
}

Task<std::vector<LeasedJob>> StoreBroker::take(std::int64_t most, std::chrono::milliseconds longest_wait,
                                               const std::set<std::string>& in_hand) {
  co_await refill(jobs_, longest_wait);
  std::vector<Task<std::optional<LeasedJob>>> claims;
  for (; !jobs_.ids.empty() && std::ssize(claims) < most; jobs_.ids.pop_front()) {
    if (!in_hand.contains(jobs_.ids.front())) claims.push_back(claim(jobs_.ids.front()));
  }
  auto claimed = co_await all(std::move(claims));
  std::vector<LeasedJob> jobs;
  for (auto& job : claimed) {
    if (job) jobs.push_back(std::move(*job));
  }
  if (jobs.empty()) co_await immediate();  // Reading alone would never let the loop turn.
  co_return jobs;
}

Task<std::optional<LeasedJob>> StoreBroker::claim(std::string id) {
  // Reads first, which cost far less than a write that loses.
  const auto [lease, is_there] = co_await all(ask(Op::get, key_of("lease", id)), holds(id));
  if (lease.value || !is_there) co_return std::nullopt;
  const auto swapped = co_await ask(Op::swap, key_of("lease", id), own_name_, ttl_of(lease_));
  if (swapped.number == 0) co_return std::nullopt;
  auto job = co_await ask(Op::get, jobs_.prefix + id);
  if (!job.value) co_return std::nullopt;
  const auto attempt = co_await ask(Op::incr, key_of("attempts", id));
  const auto submitter = id.substr(id_digits + 1, id.size() - 2 * (id_digits + 1));
  co_return LeasedJob{id, std::move(*job.value), submitter, "", static_cast<int>(attempt.number)};
}

Task<> StoreBroker::renew(std::string id, std::chrono::milliseconds time) {
  co_await ask(Op::set, key_of("lease", id), own_name_, ttl_of(time));
}

// The job goes last, so that a crash in between can only have it run again.
Task<> StoreBroker::finish(const LeasedJob& job, const Outcome& outcome) {
  const auto replies = key_of("reply", job.submitter + '/');
  if (outcome.failure) {
    const auto details = to_stored(Array{*outcome.failure, job.attempt});
    co_await all(ask(Op::set, key_of("error", job.id), details), ask(Op::set, key_of("failed", job.id), job.job));
  }
  co_await ask(Op::set, replies + job.id, outcome.stored, ttl_of(outcome_lifetime));
  auto removing = ask(Op::del, jobs_.prefix + job.id);  // Before its lease, which would free it.
  co_await all(std::move(removing), ask(Op::del, key_of("attempts", job.id)), ask(Op::del, key_of("lease", job.id)),
               ask(Op::publish, topic_for(replies), job.id));
}

}  // namespace brood::detail
