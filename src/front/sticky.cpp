#include "front/sticky.hpp"

#include "base/text.hpp"

namespace brood::detail {
namespace {

constexpr std::size_t clients_per_generation = 50'000;
constexpr Duration generation_time = std::chrono::minutes(10);

std::optional<std::uint64_t> hash_of(std::string_view identity) {
  if (identity.empty()) return std::nullopt;
  return std::hash<std::string_view>()(identity);
}

/// A new client goes to the slot for which this is highest, so one that was forgotten mostly finds its worker again.
std::uint64_t affinity(std::uint64_t client, int slot) noexcept {
  const std::array<std::uint64_t, 2> pair{client, static_cast<std::uint64_t>(slot)};
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(pair.data()), sizeof pair});
}

}  // namespace

std::optional<std::uint64_t> Sticky::identify(const MessageHead& request, std::string_view host) const {
  if (!cookie.empty()) return hash_of(request.cookie(cookie));
  const auto list = request.find(header).value_or("");
  const auto first = trim(list.substr(0, list.find(',')));
  return hash_of(first.empty() ? host : first);
}

std::optional<std::uint64_t> Sticky::introduced_by(const MessageHead& response) const {
  return cookie.empty() ? std::nullopt : hash_of(response.cookie(cookie));
}

StickyClients::Assignment StickyClients::find(std::uint64_t client) const {
  for (const auto* generation : {&recent_, &earlier_}) {
    if (const auto found = generation->find(client); found != generation->end()) return found->second;
  }
  return {};
}

void StickyClients::assign(std::uint64_t client, const Candidate& worker, Clock::time_point now) {
  if (recent_.size() >= clients_per_generation || now - recent_since_ >= generation_time) {
    earlier_ = std::exchange(recent_, {});
    recent_since_ = now;
  }
  recent_[client] = {worker.id, worker.admission.release};
}

std::optional<std::size_t> StickyClients::choose(std::uint64_t client, std::span<const Candidate> candidates,
                                                 Clock::time_point now) {
  const auto known = find(client);
  auto chosen = std::ranges::find(candidates, known.worker, &Candidate::id);
  if (chosen == candidates.end() || chosen->admission.weight == 0) {
    constexpr std::uint64_t grain = 1000;
    const auto side = TrafficSplit(candidates).side_for(static_cast<double>(client % grain) / grain);
    chosen = std::ranges::max_element(candidates, {}, [&](const Candidate& each) {
      const auto& admission = each.admission;
      return std::tuple(admission.weight > Admission::last_resort && admission.release == known.release,
                        side.has(admission), affinity(client, each.slot), each.id);
    });
  }
  if (chosen == candidates.end() || chosen->admission.weight == 0) return std::nullopt;
  assign(client, *chosen, now);
  return chosen - candidates.begin();
}

}  // namespace brood::detail
