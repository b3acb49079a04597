#pragma once

#include <brood/value/value.hpp>

namespace brood::detail {

/// Fills an object from a message. Keys almost never repeat, so a key is searched for only if one that looks
/// like it has been seen.
class ObjectBuilder {
 public:
  explicit ObjectBuilder(Value& target) noexcept : object_(&target.emplace<Object>()) {}

  /// Undefined, unless the key repeats.
  [[gnu::always_inline]] Value& add(std::string_view key) {
    auto& members = object_->members_;
    if (seen_ == 0) members.reserve(usual_size);
    const auto look = key.empty() ? 0
                                  : key.size() * 5 + static_cast<unsigned char>(key.front()) +
                                        static_cast<unsigned char>(key.back()) * 11U;
    const auto bit = std::uint64_t{1} << (look % 64);
    if ((std::exchange(seen_, seen_ | bit) & bit) != 0 || ++added_ > Object::largest_unindexed || object_->index_.slots) [[unlikely]]
      return (*object_)[key];
    return members.emplace_back(key).value;
  }

 private:
  static constexpr std::size_t usual_size = 8;

  Object* object_;
  std::uint64_t seen_ = 0;
  std::size_t added_ = 0;
};

}  // namespace brood::detail
