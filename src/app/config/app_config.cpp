#include "app/config/app_config.hpp"

#include <fmt/format.h>

#include <charconv>

#include <brood/base/cores.hpp>

#include "app/config/last_link.hpp"
#include "app/config/own_options.hpp"
#include "app/config/unnamed_state.hpp"
#include "app/config/worker_program.hpp"
#include "base/app_name.hpp"
#include "base/runtime_folder.hpp"

namespace brood::app {
namespace {

namespace fs = std::filesystem;

/// An ecosystem file's `port` sets PORT, as under pm2, so there it takes `policy: 'request'` to have the port held.
std::optional<Address> public_port_of(const AppOptions& options, const WorkerProgram& program) {
  if (options.port || !program.is_plain || options.policy != cluster::Policy::request) return options.port;
  if (const auto port = options.env.get("PORT")) return parse_public_port(*port);
  throw Error(std::errc::invalid_argument, "cannot use", "--policy request", "a plain app needs --port for that");
}

void refuse_contradictions(const AppOptions& options, const WorkerProgram& program) {
  const auto refuse = [](bool is_contradicted, std::string_view option, std::string_view cause) {
    if (is_contradicted) throw Error(std::errc::invalid_argument, "cannot use", option, cause);
  };
  const bool is_proxied = program.command.public_port.has_value();
  const bool is_alone = program.is_plain && !is_proxied;
  const bool is_by_request = options.policy == cluster::Policy::request;
  refuse(is_alone && !options.rules.health_path.empty(), "--health",
         "a plain app binds its own ports; add --port, or use --wait-ready");
  refuse(is_alone && options.sticky, "--sticky", "a plain app accepts its own clients; add --port");
  refuse(is_proxied && !program.is_plain, "--port", "this app names its own port; set PORT for it, or add --plain");
  refuse(is_by_request && !program.is_plain && program.runs_on_node && !options.preload, "--policy request",
         "it needs the preload");
  refuse(options.sticky && !options.sticky->cookie.empty() && !is_by_request && !is_proxied, "--sticky cookie:NAME",
         "it needs --policy request, which sees the response that sets the cookie");
}

fs::path release_link_of(const WorkerProgram& program, const fs::path& cwd) {
  auto folder = is_directory(program.entry) ? program.logical_entry : program.logical_entry.parent_path();
  if (program.is_installed) folder = cwd;
  return last_link_in(folder).value_or(last_link_in(cwd).value_or(folder));
}

detail::StoreConfig store_of(const AppOptions& options, const WorkerProgram& program, const std::string& name,
                             const std::string& state_name) {
  const auto from_environment = program.command.env.get(detail::store_url_variable).value_or("");
  detail::StoreConfig store(options.store.empty() ? from_environment : options.store, name, state_name);
  store.max_size = options.store_max_size;
  return store;
}

detail::Supervision rules_of(const AppOptions& options, const WorkerProgram& program) {
  auto rules = options.rules;
  if (program.command.fork_mode) rules.never_overlaps = true;
  // As under pm2, a program that Brood cannot drain has only `kill_timeout`.
  const bool drain_was_limited = rules.drain_timeout == rules.request_timeout;
  const bool can_be_drained = !program.is_plain || program.command.public_port;
  if (!can_be_drained && options.slot_variables.as_in_pm2 && !drain_was_limited) rules.limit_drain({});
  return rules;
}

/// A detached app has no terminal for what no file was named for.
void choose_default_logs(LogConfig& logs, const std::string& state_name) {
  const bool needs_err = logs.err.empty() && logs.keeps_err_apart;
  if (!logs.out.empty() && !needs_err) return;
  const auto folder = detail::state_folder(state_name);
  detail::make_private_folder(folder);
  if (logs.out.empty()) logs.out = folder / "app.log";
  if (needs_err) logs.err = folder / "app.log";
}

/// Puts back what a reload cannot change, and names what that undid.
std::vector<std::string_view> keep_fixed_settings(AppConfig& fresh, const AppConfig& running) {
  std::vector<std::string_view> undone;
  const auto keep = [&](std::string_view setting, auto field, bool differs) {
    if (differs) undone.push_back(setting);
    fresh.*field = running.*field;
  };
  const bool renamed = fresh.name != running.name;
  // The default log is in a folder that is named after the app.
  const bool logs_differ = fresh.logs != running.logs && !renamed;
  keep("name", &AppConfig::name, renamed);
  keep("policy", &AppConfig::policy, fresh.policy != running.policy);
  keep("stickiness", &AppConfig::sticky, fresh.sticky != running.sticky);
  keep("store", &AppConfig::store,
       fresh.store.url != running.store.url || fresh.store.max_size != running.store.max_size);
  keep("log files", &AppConfig::logs, logs_differ);
  keep("metrics address", &AppConfig::metrics, fresh.metrics != running.metrics);
  keep("watch setting", &AppConfig::watch, fresh.watch != running.watch);
  keep("watched files", &AppConfig::watch_list, fresh.watch_list != running.watch_list);
  return undone;
}

}  // namespace

std::optional<fs::path> AppConfig::other_linked_release() const {
  std::error_code dangling;
  auto linked = fs::canonical(release_link, dangling);
  if (dangling) linked = release_link.parent_path() / fs::read_symlink(release_link, dangling);
  if (dangling || linked == release) return std::nullopt;
  return linked;
}

detail::WorkerCommand AppConfig::command_for(int slot) const {
  auto own = command;
  own.env.set(slot_variables.instance, std::to_string(slot)).set("BROOD_WORKERS", std::to_string(workers));
  if (slot_variables.as_in_pm2) own.env.set("pm_id", std::to_string(slot)).set("instances", std::to_string(workers));
  if (const auto& name = slot_variables.incremented; !name.empty()) {
    const auto text = command.env.get(name).value_or("");
    int first = 0;
    std::from_chars(text.data(), text.data() + text.size(), first);
    own.env.set(name, std::to_string(std::int64_t{first} + slot));
  }
  return own;
}

AppConfig resolve_app(const AppOptions& options, AppSource source) {
  auto program = find_worker_program(options);
  program.command.public_port = public_port_of(options, program);
  refuse_contradictions(options, program);
  AppConfig config;
  config.command = program.command;
  config.build = program.build;
  config.slot_variables = options.slot_variables;
  config.rules = rules_of(options, program);
  config.workers = program.is_plain && !program.command.public_port ? 1 : available_parallelism();
  if (options.workers > 0) config.workers = options.workers;
  config.preload = program.runs_on_node && options.preload && !program.is_plain;
  config.logical_entry = program.logical_entry;
  config.entry = program.entry;
  config.release_link = release_link_of(program, options.cwd);
  config.release = canonical(config.release_link);
  config.logical_cwd = options.cwd;
  config.env_files = options.env_files;
  config.is_installed_program = program.is_installed;

  config.name_was_given = !options.name.empty();
  const auto file_name = detail::tidy_name(config.name_was_given ? options.name : program.default_name());
  config.name = detail::printable_name(config.name_was_given ? options.name : file_name);
  config.policy = options.policy;
  config.sticky = options.sticky;
  const auto state_name = config.name_was_given ? file_name : unnamed_state_of(program, source.cwd, config.warnings);
  config.store = store_of(options, program, file_name, state_name);
  config.logs = options.logs;
  if (source.detach) choose_default_logs(config.logs, config.store.state_name);
  config.metrics = options.metrics;
  config.watch = options.watch;
  config.watch_list = options.watch_list;

  config.warnings.insert(config.warnings.end(), options.caveats.begin(), options.caveats.end());
  config.warnings.insert(config.warnings.end(), program.caveats.begin(), program.caveats.end());
  source.only = options.key;
  config.source = std::make_shared<const AppSource>(std::move(source));
  return config;
}

AppConfig resolve_app(const AppSource& source) { return resolve_app(source.read().front(), source); }

AppConfig resolve_again(const AppConfig& running) {
  auto fresh = resolve_app(*running.source);
  fresh.warnings.clear();
  if (const auto undone = keep_fixed_settings(fresh, running); !undone.empty()) {
    fresh.warnings.push_back(fmt::format("a reload cannot change the {}; that needs `brood stop` and a new start",
                                         fmt::join(undone, ", nor the ")));
  }
  return fresh;
}

}  // namespace brood::app
