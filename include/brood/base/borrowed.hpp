#pragma once

// What options are made of. They own nothing, so that they can be written inside `co_await`, where GCC 12 would free an
// owning member twice. Assigning a temporary to one does not compile, and Clang warns of one that begins as a
// temporary.

#include <optional>
#include <string_view>
#include <type_traits>

#ifdef __clang__
#define BROOD_BORROWS [[clang::lifetimebound]]
#define BROOD_VIEW [[gsl::Pointer]]
#else
#define BROOD_BORROWS
#define BROOD_VIEW
#endif

namespace brood {
namespace detail {

/// As deduced from `T&&`: an object that is gone, with what it owns, at the end of the statement.
template <class T>
concept OwningTemporary = std::is_class_v<T> && !std::is_trivially_destructible_v<T>;

template <class T>
constexpr void refuse_to_keep() {
  static_assert(sizeof(T) == 0,
                "brood: this option would refer to a temporary that is gone after this line. Name it first, or use "
                "OwnedProcessOptions.");
}

}  // namespace detail

/// Refers to an object as `std::string_view` does to a string: the object must live until the call returns.
template <class T>
class Borrowed {
 public:
  Borrowed() = default;
  Borrowed(const T& object BROOD_BORROWS) noexcept : object_(&object) {}

  template <detail::OwningTemporary Gone>
  Borrowed& operator=(Gone&& /*gone*/) {
    detail::refuse_to_keep<Gone>();
    return *this;
  }

  explicit operator bool() const noexcept { return object_ != nullptr; }
  const T& operator*() const noexcept { return *object_; }

 private:
  const T* object_ = nullptr;
};

/// A `std::string_view` that a `std::filesystem::path` can fill too.
class BROOD_VIEW TextView : public std::string_view {
 public:
  TextView() = default;
  constexpr TextView(std::string_view text) noexcept : std::string_view(text) {}
  constexpr TextView(const char* text BROOD_BORROWS) noexcept : std::string_view(text) {}
  constexpr TextView(const char* text BROOD_BORROWS, std::size_t length) noexcept : std::string_view(text, length) {}

  template <class Text>
    requires std::is_class_v<Text> && std::is_convertible_v<const Text&, std::string_view>
  constexpr TextView(const Text& text BROOD_BORROWS) noexcept : std::string_view(text) {}

  template <class Path>
    requires requires(const Path& path) { std::string_view(path.native()); }
  TextView(const Path& path BROOD_BORROWS) noexcept : std::string_view(path.native()) {}

  template <detail::OwningTemporary Gone>
  TextView& operator=(Gone&& /*gone*/) {
    detail::refuse_to_keep<Gone>();
    return *this;
  }
};

/// Text, or none at all.
class BROOD_VIEW OptionalText : public std::optional<std::string_view> {
 public:
  OptionalText() = default;
  OptionalText(std::nullopt_t /*none*/) noexcept {}
  OptionalText(std::string_view text) noexcept : optional(text) {}
  OptionalText(std::optional<std::string_view> text) noexcept : optional(text) {}
  OptionalText(const char* text BROOD_BORROWS) noexcept : optional(text) {}

  template <class Text>
    requires std::is_class_v<Text> && std::is_constructible_v<std::optional<std::string_view>, const Text&>
  OptionalText(const Text& text BROOD_BORROWS) noexcept : optional(text) {}

  template <detail::OwningTemporary Gone>
  OptionalText& operator=(Gone&& /*gone*/) {
    detail::refuse_to_keep<Gone>();
    return *this;
  }
};

}  // namespace brood
