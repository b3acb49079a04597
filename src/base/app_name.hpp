#pragma once

#include <filesystem>

namespace brood::detail {

/// An app's name as people see it: one line of valid text, which does not begin like an option.
std::string printable_name(std::string name);

/// An app's name as its files and its keys on Redis have it. Stores are found by this, so it must not change.
std::string tidy_name(std::string name);

/// A name for the state of an app that was given none, which no app at another path has.
std::string default_state_name(std::string_view name, const std::filesystem::path& app);

}  // namespace brood::detail
