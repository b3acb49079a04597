#pragma once

#include <array>
#include <span>

#include <brood/base/borrowed.hpp>
#include <brood/http/request.hpp>

namespace brood {

/// Headers to send, as views: `{{"Accept", "text/csv"}, {"Authorization", token}}`, up to eight, or any number in a
/// `std::vector<http::Header>`.
class HeaderList {
 public:
  using Header = http::Header;

  HeaderList() = default;
  // Not an initializer list, which GCC 12 cannot compile inside `co_await`.
  HeaderList(Header a, Header b = {}, Header c = {}, Header d = {}, Header e = {}, Header f = {}, Header g = {},
             Header h = {}) noexcept
      : few_{a, b, c, d, e, f, g, h} {}
  template <std::convertible_to<std::span<const Header>> Many>
  HeaderList(const Many& many BROOD_BORROWS) noexcept : many_(many) {}

  [[nodiscard]] std::span<const Header> all() const noexcept {
    std::size_t count = 0;
    while (count < few_.size() && few_[count].name.data() != nullptr) ++count;
    return count > 0 ? std::span<const Header>(few_.data(), count) : many_;
  }

 private:
  std::array<Header, 8> few_{};
  std::span<const Header> many_;
};

}  // namespace brood
