#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace brood::detail {

/// The part of a request's target between any "http://host" and any query, or "*". Nothing if it has no such form.
std::optional<std::string_view> path_of_target(std::string_view target) noexcept;

/// Whether it is a name or an address, with any port, as a Host header must be. It may be empty.
bool is_authority(std::string_view text) noexcept;

/// Nothing if an escape is broken, or stands for a NUL. A segment that then holds "/", "%2F" or "%25" has its slashes
/// and percent signs escaped again, so that no two paths come out the same.
std::optional<std::string> decode_path(std::string_view raw);
/// Each decoded in full: "/a%2Fb/" gives "a/b" and "".
std::vector<std::string> segments_of(std::string_view raw_path);

/// As a browser's `URLSearchParams` reads it: a plus is a space, and a broken escape stays as it is.
std::vector<std::pair<std::string, std::string>> parse_query(std::string_view target);

}  // namespace brood::detail
