#include <fmt/core.h>

#include <cerrno>
#include <cstring>

#include <brood/base/error.hpp>

namespace brood {
namespace {

std::string_view name_of(std::errc code) {
  const char* name = strerrorname_np(static_cast<int>(code));
  return name != nullptr ? name : "UNKNOWN";
}

std::string describe_error(std::errc code, std::string_view operation, std::string_view subject,
                           std::string_view cause) {
  const auto action = subject.empty() ? std::string(operation) : fmt::format("{} {}", operation, subject);
  if (!cause.empty()) return fmt::format("{}: {}", action, cause);
  return fmt::format("{}: {} ({})", action, std::make_error_code(code).message(), name_of(code));
}

}  // namespace

Error::Error(std::errc code, std::string_view operation, std::string_view subject, std::string_view cause)
    : std::runtime_error(describe_error(code, operation, subject, cause)),
      code_(code),
      operation_(operation),
      subject_(subject) {}

std::string_view Error::code_name() const noexcept { return name_of(code_); }

std::string_view Error::cause() const noexcept {
  return std::string_view(what()).substr(
      std::min(std::strlen(what()), operation_.size() + (subject_.empty() ? 0 : subject_.size() + 1) + 2));
}

Error last_error(std::string_view operation, std::string_view subject) {
  return {static_cast<std::errc>(errno), operation, subject};
}

}  // namespace brood
