#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace brood {

/// Everything Brood throws. The message names the operation, its subject and the cause:
/// "listen 0.0.0.0:80: Permission denied (EACCES)".
class Error : public std::runtime_error {
 public:
  /// `cause` replaces the system's own words for `code`.
  Error(std::errc code, std::string_view operation, std::string_view subject, std::string_view cause = {});

  [[nodiscard]] std::errc code() const noexcept { return code_; }
  /// Node's `error.code`, such as "ENOENT".
  [[nodiscard]] std::string_view code_name() const noexcept;
  [[nodiscard]] const std::string& operation() const noexcept { return operation_; }
  [[nodiscard]] const std::string& subject() const noexcept { return subject_; }

  /// The message after the operation and the subject.
  [[nodiscard]] std::string_view cause() const noexcept;

 private:
  std::errc code_;
  std::string operation_;
  std::string subject_;
};

/// The `Error` for the current value of `errno`.
[[nodiscard]] Error last_error(std::string_view operation, std::string_view subject = {});

}  // namespace brood
