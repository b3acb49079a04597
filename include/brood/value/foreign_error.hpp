#pragma once

#include <brood/base/error.hpp>
#include <brood/value/value.hpp>

namespace brood {

/// An error that was thrown where no C++ exception could cross from: in a script, or in another process.
class ForeignError : public Error {
 public:
  struct Details {
    /// Such as "TypeError".
    std::string name{};
    std::string message{};
    std::string stack{};
    /// JavaScript's `error.code`.
    std::string code{};
    std::string file{};
    int line = 0;
  };

  ForeignError(std::string_view subject, Details details);

  [[nodiscard]] const Details& details() const noexcept { return *details_; }

 private:
  std::shared_ptr<const Details> details_;
};

/// From an object with any of the fields of `Details`.
[[nodiscard]] ForeignError::Details error_details_from(const Value& fields);

}  // namespace brood
