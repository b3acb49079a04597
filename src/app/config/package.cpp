#include "app/config/package.hpp"

#include <fmt/core.h>
#include <glob.h>
#include <unistd.h>

#include <span>

#include <brood/base/error.hpp>
#include <brood/io/file.hpp>
#include <brood/value/json.hpp>

#include "app/config/ecosystem_keys.hpp"
#include "app/config/yaml.hpp"
#include "base/scope_exit.hpp"
#include "base/text.hpp"

namespace brood::app {
namespace {

namespace fs = std::filesystem;

Value read_manifest(const fs::path& folder) {
  const std::string path = folder / "package.json";
  const auto text = read_file_sync(path);
  try {
    return from_json(detail::without_byte_order_mark(text));
  } catch (const Error& error) {
    throw Error(error.code(), "read", path, fmt::format("it is not valid JSON ({})", error.what()));
  }
}

std::vector<fs::path> workspace_folders(const Package& root) {
  Value patterns = root.manifest["workspaces"];
  if (const std::string pnpm = root.folder / "pnpm-workspace.yaml"; fs::exists(pnpm))
    patterns = parse_yaml(read_file_sync(pnpm), pnpm);
  if (patterns.is<Object>()) patterns = Value(patterns["packages"]);
  std::vector<fs::path> folders;
  if (!patterns.is<Array>()) return folders;
  for (const auto& pattern : patterns.get<Array>()) {
    glob_t found{};
    const detail::ScopeExit release([&] { globfree(&found); });
    const auto manifests = root.folder / detail::replace_all(text_of(pattern), "**", "{*,*/*,*/*/*}") / "package.json";
    // NOLINTNEXTLINE(concurrency-mt-unsafe): only with GLOB_TILDE.
    if (glob(manifests.c_str(), GLOB_BRACE, nullptr, &found) != 0) continue;
    for (const fs::path manifest : std::span(found.gl_pathv, found.gl_pathc)) {
      if (manifest.lexically_relative(root.folder).native().find("node_modules") == std::string::npos)
        folders.push_back(canonical(manifest.parent_path()));
    }
  }
  return folders;
}

/// The package that has this one as a workspace, or else this one.
Package workspace_root(const Package& package) {
  for (auto folder = package.folder; folder.has_relative_path();) {
    folder = folder.parent_path();
    if (access((folder / "package.json").c_str(), R_OK) != 0) continue;
    try {
      Package above{folder, read_manifest(folder)};
      if (std::ranges::count(workspace_folders(above), package.folder) > 0) return above;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a stray file above the app is none of its business.
    }
  }
  return package;
}

void set_flattened(Env& env, const std::string& name, const Value& value) {
  if (value.is<Object>()) {
    for (const auto& [key, member] : value.get<Object>()) set_flattened(env, fmt::format("{}_{}", name, key), member);
  } else if (value.is<Array>()) {
    std::size_t index = 0;
    for (const auto& item : value.get<Array>()) set_flattened(env, fmt::format("{}_{}", name, index++), item);
  } else if (!value.is<Undefined>()) {
    env.set(name, value.is_nullish() || value == false ? "" : text_of(value));
  }
}

std::string npmrc_value(std::string_view text, const Env& env) {
  const bool is_quoted =
      text.size() >= 2 && (text.front() == '"' || text.front() == '\'') && text.back() == text.front();
  text = is_quoted ? text.substr(1, text.size() - 2) : detail::trim(text.substr(0, text.find_first_of(";#")));
  std::string value;
  for (auto at = text.find("${"); text.find('}', at) != std::string_view::npos; at = text.find("${")) {
    const auto reference = text.substr(at, text.find('}', at) + 1 - at);
    const bool is_optional = reference.ends_with("?}");
    const auto name = reference.substr(2, reference.size() - (is_optional ? 4 : 3));
    value.append(text.substr(0, at)).append(env.get(name).value_or(std::string(is_optional ? "" : reference)));
    text.remove_prefix(at + reference.size());
  }
  return value.append(text);
}

std::string npm_config_variable(const std::string& key) { return "npm_config_" + detail::replace_all(key, "-", "_"); }

}  // namespace

std::map<std::string, std::string> parse_npmrc(std::string_view text, const Env& env) {
  std::map<std::string, std::string> settings;
  for (text = detail::without_byte_order_mark(text); !text.empty();) {
    const auto end = std::min(text.find_first_of("\r\n"), text.size());
    const auto line = detail::trim(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
    if (line.starts_with('[')) break;
    if (line.empty() || line.find_first_of(";#/@_=") == 0) continue;
    const auto equals = line.find('=');
    settings[std::string(detail::trim(line.substr(0, equals)))] =
        equals == std::string_view::npos ? "true" : npmrc_value(detail::trim(line.substr(equals + 1)), env);
  }
  return settings;
}

Package Package::around(const fs::path& folder) {
  for (auto above = folder;; above = above.parent_path()) {
    if (exists(above / "package.json")) return {above, read_manifest(above)};
    if (!above.has_relative_path()) return {folder, {}};
  }
}

Package Package::workspace(const std::string& wanted) const {
  for (const auto& each : workspace_folders(workspace_root(*this))) {
    Package found{each, read_manifest(each)};
    const auto name = text_of(found.manifest["name"].is_nullish() ? Value("") : found.manifest["name"]);
    std::error_code absent;
    // pnpm lets a name go without its scope.
    if (name == wanted || name.ends_with("/" + wanted) || equivalent(each, folder / wanted, absent)) return found;
  }
  throw Error(std::errc::invalid_argument, "there is no workspace", wanted, "give its name or its path");
}

std::optional<std::string> Package::script(const std::string& name) const {
  const auto& text = manifest["scripts"][name];
  return text.is<std::string>() ? std::optional(text.get<std::string>()) : std::nullopt;
}

void Package::add_variables(Env& env, const std::map<std::string, std::string>& flags) const {
  std::string programs;
  for (auto above = folder;; above = above.parent_path()) {
    programs += (above / "node_modules/.bin").string() + ":";
    if (!above.has_relative_path()) break;
  }
  if (const auto path = env.get("PATH").value_or("/usr/bin:/bin"); !path.starts_with(programs))
    env.set("PATH", programs + path);
  env.set("npm_package_json", (folder / "package.json").native());
  for (const std::string field : {"name", "version", "config", "engines"})
    set_flattened(env, "npm_package_" + field, manifest[field]);

  // Flags win over variables, those over the project's file, and that over the user's.
  for (const auto& [key, value] : flags) env.set(npm_config_variable(key), value);
  if (const auto given = env.get("NPM_CONFIG_NODE_OPTIONS"); given && !env.get("npm_config_node_options"))
    env.set("npm_config_node_options", *given);
  const fs::path users = env.get("npm_config_userconfig").value_or(env.get("HOME").value_or("") + "/.npmrc");
  for (const auto& file : {workspace_root(*this).folder / ".npmrc", users}) {
    if (access(file.c_str(), R_OK) != 0) continue;
    for (const auto& [key, value] : parse_npmrc(read_file_sync(file.native()), env)) {
      if (!env.get(npm_config_variable(key))) env.set(npm_config_variable(key), value == "false" ? "" : value);
    }
  }
  if (const auto options = env.get("npm_config_node_options").value_or(""); !options.empty())
    env.set("NODE_OPTIONS", options);
}

}  // namespace brood::app
