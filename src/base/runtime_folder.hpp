#pragma once

#include <filesystem>

namespace brood::detail {

/// A folder that only this user can enter, made if need be, for files that matter only while apps run. It is the
/// same from a login, cron and systemd, unless $BROOD_HOME moves it.
std::filesystem::path runtime_folder();

/// Where an app's lasting files belong: under $BROOD_HOME, or else the user's state folder. It may not exist yet.
std::filesystem::path state_folder(std::string_view app);

/// Makes the folder and those above it, each for this user alone.
void make_private_folder(const std::filesystem::path& folder);

}  // namespace brood::detail
