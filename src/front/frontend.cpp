#include "front/frontend.hpp"

#include <climits>

namespace brood::detail::front {
namespace {

/// Each look is at memory that other cores write, and more would rarely find a better worker.
constexpr int most_strangers_to_look_at = 16;

bool can_take(Backend& backend, bool will_wait) noexcept {
  if (backend.is_free()) return true;
  backend.ping();
  if (!will_wait) return false;
  backend.is_awaited = true;
  return backend.is_free();  // It may have become so just before it was marked.
}

/// A new connection to a worker is worth making only if that worker has clearly less to do.
int cost_of(const Backend& backend, bool is_connected) noexcept {
  return is_connected ? backend.requests() * 4 : backend.requests() * 5 + 1;
}

}  // namespace

const Roster& Frontend::View::roster() {
  if (version_ != frontend->version_) {
    const std::scoped_lock lock(frontend->mutex_);
    roster_ = frontend->roster_;
    version_ = frontend->version_;
  }
  return *roster_;
}

void Frontend::update(Roster roster) {
  roster.split = TrafficSplit(roster.candidates);
  auto fresh = std::make_shared<const Roster>(std::move(roster));
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& backend : roster_->backends) {
      if (std::ranges::count(fresh->backends, backend) == 0) backend->is_admitted = false;
    }
    for (std::size_t index = 0; index < fresh->backends.size(); ++index)
      fresh->backends[index]->is_admitted = fresh->candidates[index].admission.weight > 0;
    roster_.swap(fresh);
    ++version_;
  }
  serve_queue();
}

std::optional<std::size_t> Frontend::choose(const Roster& roster, const Ticket& ticket,
                                            std::span<Backend* const> connected, bool will_wait) {
  if (ticket.sticky_client) {
    const std::scoped_lock lock(clients_mutex_);
    const auto own = clients_.choose(*ticket.sticky_client, roster.candidates, ticket.arrived);
    return own && can_take(*roster.backends[*own], will_wait) ? own : std::nullopt;
  }
  thread_local std::size_t turn = 0;
  const auto first = turn++;
  const auto side = roster.split.side_for(ticket.draw);
  std::optional<std::size_t> best;
  int least_cost = INT_MAX;
  int strangers = 0;
  for (std::size_t step = 0; step < roster.backends.size() && least_cost > 0; ++step) {
    const auto index = (first + step) % roster.backends.size();
    auto& backend = *roster.backends[index];
    if (!side.has(roster.candidates[index].admission)) continue;
    const bool is_connected = std::ranges::find(connected, &backend) != connected.end();
    if (!is_connected && (least_cost == 1 || strangers == most_strangers_to_look_at)) continue;
    if (!can_take(backend, will_wait)) continue;
    strangers += is_connected ? 0 : 1;
    if (const int cost = cost_of(backend, is_connected); cost < least_cost) {
      least_cost = cost;
      best = index;
    }
  }
  return best;
}

Claim Frontend::try_claim(const Roster& roster, const Ticket& ticket, std::span<Backend* const> connected) {
  const auto chosen = choose(roster, ticket, connected, false);
  if (!chosen) return {};
  Claim claim(roster.backends[*chosen]);
  // It may have been retired, and found to have no requests, since this thread read the roster.
  return claim.backend()->is_admitted ? std::move(claim) : Claim();
}

bool Frontend::enqueue(const Ticket& ticket, const void* owner, bool is_new, Function<void(Claim)> grant) {
  std::unique_lock lock(mutex_);
  if (const auto chosen = choose(*roster_, ticket, {}, true)) {
    Claim claim(roster_->backends[*chosen]);
    lock.unlock();
    grant(std::move(claim));
    return true;
  }
  if (is_new && queue_.size() >= longest_queue) return false;
  queue_.emplace(std::pair(ticket.arrived, owner), Waiter{ticket, std::move(grant)});
  queue_length_ = queue_.size();
  return true;
}

bool Frontend::dequeue(const Ticket& ticket, const void* owner) {
  const std::scoped_lock lock(mutex_);
  const bool was_there = queue_.erase({ticket.arrived, owner}) > 0;
  queue_length_ = queue_.size();
  return was_there;
}

void Frontend::serve_queue() {
  std::vector<std::pair<Function<void(Claim)>, Claim>> grants;
  std::unique_lock lock(mutex_);
  const auto is_free = [](const auto& backend) { return backend->is_admitted && can_take(*backend, true); };
  for (auto waiter = queue_.begin(); waiter != queue_.end();) {
    if (const auto chosen = choose(*roster_, waiter->second.ticket, {}, true)) {
      grants.emplace_back(std::move(waiter->second.grant), roster_->backends[*chosen]);
      waiter = queue_.erase(waiter);
    } else if (std::ranges::any_of(roster_->backends, is_free)) {
      ++waiter;
    } else {
      break;
    }
  }
  queue_length_ = queue_.size();
  lock.unlock();
  for (auto& [grant, claim] : grants) grant(std::move(claim));
}

void Frontend::introduce(std::uint64_t client, const Roster& roster, const Backend& backend) {
  const std::scoped_lock lock(clients_mutex_);
  for (std::size_t index = 0; index < roster.backends.size(); ++index) {
    if (roster.backends[index].get() == &backend) clients_.assign(client, roster.candidates[index], Clock::now());
  }
}

void Frontend::set_unsettled(std::size_t thread, bool is_unsettled) noexcept {
  const auto bit = std::uint64_t{1} << thread;
  is_unsettled ? unsettled_threads_ |= bit : unsettled_threads_ &= ~bit;
}

}  // namespace brood::detail::front
