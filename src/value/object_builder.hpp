#pragma once

#include <algorithm>
#include <array>

#include <brood/value/value.hpp>

namespace brood::detail {

/// Fills an object from a message. Keys almost never repeat, so a key is searched for only if one that looks
/// like it has been seen.
class ObjectBuilder {
 public:
  ObjectBuilder(Value& target, int depth) noexcept
      : object_(&target.emplace<Object>()),
        likely_size_(&last_sizes[static_cast<std::size_t>(depth) % last_sizes.size()]) {}
  ObjectBuilder(const ObjectBuilder&) = delete;
  ObjectBuilder& operator=(const ObjectBuilder&) = delete;
  ~ObjectBuilder() { *likely_size_ = static_cast<std::uint8_t>(std::min(added_, Object::largest_unindexed)); }

  /// Undefined, unless the key repeats.
  [[gnu::always_inline]] Value& add(std::string_view key) {
    auto& members = object_->members_;
    if (added_++ == 0) members.reserve(std::max<std::size_t>(*likely_size_, 2));
    const auto look = key.empty() ? 0
                                  : key.size() * 5 + static_cast<unsigned char>(key.front()) +
                                        static_cast<unsigned char>(key.back()) * 11UL;
    const auto bit = std::uint64_t{1} << (look % 64);
    if ((std::exchange(seen_, seen_ | bit) & bit) != 0 || added_ > Object::largest_unindexed) [[unlikely]]
      return (*object_)[key];
    return members.emplace_back(key).value;
  }

 private:
  /// An object is usually shaped like the last one at its depth.
  static constinit inline thread_local std::array<std::uint8_t, 8> last_sizes{};

  Object* object_;
  std::uint8_t* likely_size_;
  std::uint64_t seen_ = 0;
  std::size_t added_ = 0;
};

}  // namespace brood::detail
