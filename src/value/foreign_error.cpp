#include <fmt/core.h>

#include <brood/value/convert.hpp>
#include <brood/value/foreign_error.hpp>

namespace brood {
namespace {

std::string summary_of(const ForeignError::Details& details) {
  const auto text = details.name.empty() ? details.message : fmt::format("{}: {}", details.name, details.message);
  return details.file.empty() ? text : fmt::format("{} ({}:{})", text, details.file, details.line);
}

}  // namespace

ForeignError::ForeignError(std::string_view subject, Details details)
    : Error(std::errc::io_error, "run", subject, summary_of(details)),
      details_(std::make_shared<Details>(std::move(details))) {}

ForeignError::Details error_details_from(const Value& fields) {
  const auto text = [&](std::string_view name) {
    return fields[name].is<std::string>() ? fields[name].get<std::string>() : "";
  };
  return {.name = text("name"),
          .message = text("message"),
          .stack = text("stack"),
          .code = text("code"),
          .file = text("file"),
          .line = fields["line"].is<double>() ? fields["line"].as<int>() : 0};
}

}  // namespace brood
