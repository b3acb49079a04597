#pragma once

#include <chrono>
#include <filesystem>

namespace brood::detail {

// The first two are made if need be. A folder of ours that has been opened to others, as Kubernetes' `fsGroup` opens
// a whole volume, is closed again, and the links and sockets that they have left in it are removed.

/// A folder that only this user can enter, for files that matter only while apps run. It is the same from a login,
/// cron and systemd, unless $BROOD_HOME moves it.
std::filesystem::path runtime_folder();

/// A folder that every user can pass through and only this one can list, change or replace, for what workers need
/// when they cannot reach or trust the runtime folder.
std::filesystem::path public_folder();

/// How often those who keep files in those two look whether a cleaner has removed them.
inline constexpr std::chrono::seconds sweep_check_period{1};

/// The folder that holds every app's `state_folder`. It may not exist yet.
std::filesystem::path folder_of_apps();

/// Where an app's lasting files belong: under $BROOD_HOME, or else the user's state folder. It may not exist yet.
std::filesystem::path state_folder(std::string_view app);

/// Makes the folder and those above it, each for this user alone.
void make_private_folder(const std::filesystem::path& folder);

/// Whether a user other than this one and root can write to the folder, or put another in its place. The path
/// must be canonical: a link counts as open to all.
bool others_can_change(const std::filesystem::path& folder);

}  // namespace brood::detail
