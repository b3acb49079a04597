#include <algorithm>
#include <bit>

#include <brood/value/value.hpp>

namespace brood {

Object::Object(std::initializer_list<Member> members) {
  reserve(members.size());
  for (const auto& member : members) (*this)[member.key] = member.value;
}

// A slot holds a position plus one, or zero if it is free.
std::uint32_t& Object::slot_for(std::string_view key) const noexcept {
  auto& slots = *index_.slots;
  for (std::size_t probe = std::hash<std::string_view>()(key);; ++probe) {
    auto& slot = slots[probe & (slots.size() - 1)];
    if (slot == 0 || members_[slot - 1].key == key) return slot;
  }
}

void Object::rebuild_index() {
  index_ = {};
  if (size() <= largest_unindexed) return;
  index_.slots = std::make_unique<Index::Slots>(std::bit_ceil(std::max(size(), members_.capacity()) * 2 + 1));
  std::uint32_t position = 0;
  for (const auto& member : members_) slot_for(member.key) = ++position;
}

const Value* Object::find(std::string_view key) const noexcept {
  if (index_.slots) {
    const auto slot = slot_for(key);
    return slot != 0 ? &members_[slot - 1].value : nullptr;
  }
  for (const auto& member : members_) {
    if (member.key == key) return &member.value;
  }
  return nullptr;
}

Value& Object::operator[](std::string_view key) {
  if (const Value* found = find(key)) return const_cast<Value&>(*found);
  members_.emplace_back(key);
  if (index_.slots && size() * 2 <= index_.slots->size()) {
    slot_for(members_.back().key) = static_cast<std::uint32_t>(size());
  } else if (size() > largest_unindexed) {
    rebuild_index();
  }
  return members_.back().value;
}

bool Object::erase(std::string_view key) {
  const auto member = std::ranges::find(members_, key, &Member::key);
  if (member == members_.end()) return false;
  members_.erase(member);
  rebuild_index();
  return true;
}

void Object::reserve(std::size_t count) { members_.reserve(count); }

bool operator==(const Object& left, const Object& right) { return left.members_ == right.members_; }

}  // namespace brood
