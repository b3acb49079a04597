#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace brood::detail {

/// The part of a request's target between any "http://host" and any query, or "*". Nothing if it has no such form.
std::optional<std::string_view> path_of_target(std::string_view target) noexcept;

/// Nothing if an escape is broken, or stands for a NUL.
std::optional<std::string> decode_path(std::string_view raw);

/// As a browser's `URLSearchParams` reads it: a plus is a space, and a broken escape stays as it is.
std::vector<std::pair<std::string, std::string>> parse_query(std::string_view target);

}  // namespace brood::detail
