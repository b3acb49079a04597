#include "csv/id_set.hpp"

#include <algorithm>
#include <bit>

#include <brood/base/error.hpp>

namespace brood::detail {

void IdSet::add(std::string_view id) {
  constexpr std::uint32_t most_ids = 100'000'000;
  if (size() == most_ids)
    throw Error(std::errc::value_too_large, "cannot search", "",
                "there are more than 100 million ids; search for some at a time");
  text_ += id;
  starts_.push_back(text_.size());
}

void IdSet::seal() {
  // While it is small, nearly empty, so that a miss is one branch that the processor foresees.
  constexpr std::size_t small_table = 32768;
  constexpr std::uint32_t ahead = 16;
  const auto given = size();
  slots_.resize(
      std::bit_ceil(std::max(std::size_t{given} * 3 / 2 + 1, std::min(std::size_t{given} * 32, small_table))));
  mask_ = slots_.size() - 1;
  // Repeats are squeezed out in place.
  std::uint32_t kept = 0;
  for (std::size_t next = 0, start = 0; next < given; ++next) {
    if (next + ahead < given) prefetch(stable_hash((*this)[static_cast<std::uint32_t>(next + ahead)]));
    const std::string_view id(text_.data() + start, starts_[next + 1] - start);
    start += id.size();
    const auto hash = stable_hash(id);
    auto& slot = slots_[slot_for(id, hash)];
    if (slot.id != none) continue;
    slot = {kept, static_cast<std::uint32_t>(hash >> 32U)};
    std::memmove(text_.data() + starts_[kept], id.data(), id.size());
    starts_[kept + 1] = starts_[kept] + id.size();
    ++kept;
  }
  starts_.resize(kept + 1);
}

}  // namespace brood::detail
