#pragma once

#include <filesystem>

namespace brood::detail {

/// An app's name, made fit to be typed and to be part of file names.
std::string tidy_name(std::string name);

/// A name for the state of an app that was given none, which no app at another path has.
std::string default_state_name(std::string_view name, const std::filesystem::path& app);

}  // namespace brood::detail
