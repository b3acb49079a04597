#include "app/config/unnamed_state.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <brood/io/file.hpp>

#include "app/config/last_link.hpp"
#include "base/app_name.hpp"
#include "base/runtime_folder.hpp"

namespace brood::app {
namespace {

namespace fs = std::filesystem;

std::string state_name_at(const WorkerProgram& program, const fs::path& entry) {
  return detail::default_state_name(detail::tidy_name(program.name.empty() ? entry.filename().native() : program.name),
                                    entry);
}

/// Nothing if it has no store.
std::optional<fs::file_time_type> store_written_at(const std::string& state_name) {
  std::error_code absent;
  const auto time = last_write_time(detail::state_folder(state_name) / "store/data.mdb", absent);
  return absent ? std::nullopt : std::optional(time);
}

fs::path adoption_record(const std::string& state_name) { return detail::state_folder(state_name) / "adopted"; }

std::string adopted_or_own(const std::string& state_name) {
  const auto record = adoption_record(state_name);
  std::error_code absent;
  if (!exists(record, absent)) return state_name;
  const auto adopted = fs::path(read_file_sync(record.native())).filename().native();
  return !adopted.empty() && store_written_at(adopted) ? adopted : state_name;
}

/// Where `cwd` leads now, and where it may have led. Only in a folder called `releases` are a release's neighbours
/// sure to be the same app.
std::vector<fs::path> real_folders_for(const fs::path& cwd) {
  std::vector folders{canonical(cwd)};
  const auto link = last_link_in(cwd);
  const auto releases = link ? canonical(*link).parent_path() : fs::path();
  if (releases.filename() != "releases") return folders;
  std::error_code closed;
  for (const auto& release : fs::directory_iterator(releases, closed))
    folders.push_back(cwd == *link ? release.path() : release.path() / cwd.lexically_relative(*link));
  return folders;
}

bool has_place_for_state() {
  try {
    return !detail::state_folder("app").empty();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::string unnamed_state_of(const WorkerProgram& program, const fs::path& cwd, std::vector<std::string>& warnings) {
  auto own = state_name_at(program, program.logical_entry);
  if (!has_place_for_state()) return own;
  auto chosen = adopted_or_own(own);
  std::vector<std::string> pinned_names;
  const auto inside = program.logical_entry.lexically_normal().lexically_relative(cwd);
  for (const auto& folder : real_folders_for(cwd))
    pinned_names.push_back(state_name_at(program, inside == "." ? folder : folder / inside));
  auto pinned = std::ranges::max(pinned_names, {}, store_written_at);
  const auto [ours, theirs] = std::pair(store_written_at(chosen), store_written_at(pinned));
  if (pinned == own || theirs <= ours) return chosen;
  if (ours) {
    warnings.push_back(fmt::format("its store is in {}, but a start without $PWD has left a newer store in {}",
                                   detail::state_folder(chosen).native(), detail::state_folder(pinned).native()));
    return chosen;
  }
  detail::make_private_folder(detail::state_folder(own));
  write_file_sync(adoption_record(own).native(), pinned);
  return pinned;
}

}  // namespace brood::app
