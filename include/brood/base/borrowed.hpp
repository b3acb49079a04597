#pragma once

namespace brood {

/// Refers to an object as `std::string_view` does to a string: the object must live until the call returns.
template <class T>
class Borrowed {
 public:
  Borrowed() = default;
  Borrowed(const T& object) noexcept : object_(&object) {}

  explicit operator bool() const noexcept { return object_ != nullptr; }
  const T& operator*() const noexcept { return *object_; }

 private:
  const T* object_ = nullptr;
};

}  // namespace brood
