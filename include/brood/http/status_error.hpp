#pragma once

#include <brood/base/error.hpp>

namespace brood::http {

/// A handler that lets this through answers with its status, and with its message as the body.
class StatusError : public Error {
 public:
  /// The status is from 400 to 599. With no message, it is the status's usual words.
  explicit StatusError(int status, std::string_view message = {});

  [[nodiscard]] int status() const noexcept { return status_; }

 private:
  int status_;
};

}  // namespace brood::http
