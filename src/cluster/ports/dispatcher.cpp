#include "cluster/ports/dispatcher.hpp"

#include <algorithm>

namespace brood::detail {
namespace {

using namespace std::chrono_literals;

/// How long an answered ping vouches for a worker.
constexpr Duration proof_lifetime = 2ms;
/// A worker that refuses a connection, as at `maxConnections`, is left alone for this long.
constexpr Duration refusal_pause = 10ms;

}  // namespace

void Dispatcher::add(std::shared_ptr<WorkerLink> worker) {
  members_.push_back(std::make_shared<Member>(Member{.worker = std::move(worker)}));
  changed_.notify_all();
}

bool Dispatcher::remove(const WorkerLink& worker) {
  return std::erase_if(members_, [&](const auto& member) { return member->worker.get() == &worker; }) > 0;
}

bool Dispatcher::contains(const WorkerLink& worker) const {
  return std::ranges::any_of(members_, [&](const auto& member) { return member->worker.get() == &worker; });
}

bool Dispatcher::has_admitted() const { return std::ranges::any_of(members_, &Member::takes_clients); }

std::vector<Candidate> Dispatcher::candidates() const {
  std::vector<Candidate> all;
  all.reserve(members_.size());
  for (const auto& member : members_) all.push_back(member->worker->as_candidate());
  return all;
}

std::shared_ptr<Dispatcher::Member> Dispatcher::worker_of(std::uint64_t client) {
  const auto chosen = clients_.choose(client, candidates(), Clock::now());
  return chosen && !members_[*chosen]->busy ? members_[*chosen] : nullptr;
}

std::shared_ptr<Dispatcher::Member> Dispatcher::find_free(const Side& side) {
  const auto now = Clock::now();
  const auto available = [&](const Member& member) {
    return !member.busy && member.takes_clients() && side.has(member.worker->admission);
  };
  for (const auto& member : members_) {
    if (available(*member) && (!check_first_ || now < member->free_until)) return member;
  }
  for (const auto& member : members_) {
    if (available(*member) && !member->check.pending()) member->check = check(*member);
  }
  return nullptr;
}

Task<> Dispatcher::check(Member& member) {
  const bool answered = co_await member.worker->ping();
  if (answered) member.free_until = Clock::now() + proof_lifetime;
  changed_.notify_all();
}

Task<> Dispatcher::someone_free() {
  while (!find_free({})) co_await changed_;
}

Task<> Dispatcher::one_delivered() {
  const auto before = delivered_;
  while (delivered_ == before && !idle()) co_await changed_;
}

void Dispatcher::dispatch(Fd connection) { deliveries_.add(deliver(std::move(connection))); }

Task<> Dispatcher::deliver(Fd connection) {
  std::optional<std::uint64_t> client;
  if (sticky_) client = co_await identify_client(*sticky_, connection.get());
  const double draw = std::uniform_real_distribution<>()(random_);
  while (true) {
    const auto member = client ? worker_of(*client) : find_free(TrafficSplit(candidates()).side_for(draw));
    if (!member) {
      co_await changed_;
      continue;
    }
    member->busy = true;
    member->free_until = {};
    const auto place = std::ranges::find(members_, member);
    std::rotate(place, place + 1, members_.end());
    bool accepted = false;
    try {
      accepted = co_await member->worker->hand_over(key_, connection.get());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): short of descriptors, so wait as for a refusal.
    }
    if (accepted) {
      member->busy = false;
      ++delivered_;
      changed_.notify_all();
      co_return;
    }
    rests_.add(rest(member));
  }
}

Task<> Dispatcher::rest(std::shared_ptr<Member> member) {
  co_await sleep(refusal_pause);
  member->busy = false;
  changed_.notify_all();
}

}  // namespace brood::detail
