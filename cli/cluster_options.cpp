#include "cluster_options.hpp"

#include <fmt/core.h>

#include "app/config/shell_words.hpp"
#include "base/units.hpp"
#include "store/config.hpp"

namespace brood::cli {
namespace {

using app::AppOptions;
using app::Overrides;

Error bad_value(std::string_view text, std::string_view form) {
  return {std::errc::invalid_argument, "cannot read", fmt::format("'{}'", text), form};
}

cluster::Policy parse_policy(const std::string& name) {
  if (name == "reuseport") return cluster::Policy::reuseport;
  if (name == "round-robin") return cluster::Policy::round_robin;
  if (name == "shared") return cluster::Policy::shared;
  throw Error(std::errc::invalid_argument, "there is no policy", name, "choose reuseport, round-robin or shared");
}

detail::Sticky parse_sticky(const std::string& text) {
  constexpr std::string_view prefix = "header:";
  if (text == "ip") return {};
  if (text.starts_with(prefix) && text.size() > prefix.size()) return {text.substr(prefix.size())};
  throw bad_value(text, "write ip or header:NAME");
}

Address parse_metrics_address(const std::string& text) {
  const auto colon = text.rfind(':');
  auto host = colon == std::string::npos ? "127.0.0.1" : text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {.host = host, .port = static_cast<std::uint16_t>(detail::parse_count(text.substr(colon + 1), 0, 65535))};
}

std::string parse_health_path(const std::string& text) {
  const auto is_unfit = [](unsigned char letter) { return letter <= ' ' || letter >= 0x7F; };
  if (!text.starts_with('/') || std::ranges::any_of(text, is_unfit)) throw bad_value(text, "write a path like /health");
  return text;
}

std::uint64_t parse_at_least(const std::string& text, const std::string& least) {
  const auto size = detail::parse_size(text);
  if (size < detail::parse_size(least)) throw bad_value(text, "the least is " + least);
  return size;
}

/// Adds options to one group of the help.
struct OptionGroup {
  using Setter = void (*)(AppOptions&, const std::string&);

  void option(const std::string& name, const std::string& value, const std::string& help, Setter set) const {
    add_parsed(*command, name, value, help, [set, to = overrides](const std::string& text) {
      AppOptions trial;
      set(trial, text);  // So that a bad value is a fault of usage.
      to->emplace_back([set, text](AppOptions& options) { set(options, text); });
    })->group(title);
  }

  void flag(const std::string& name, const std::string& help, void (*set)(AppOptions&)) const {
    command->add_flag_callback(name, [set, to = overrides] { to->emplace_back(set); }, help)->group(title);
  }

  CLI::App* command;
  Overrides* overrides;
  std::string title;
};

void add_program_options(const OptionGroup& add) {
  add.option("-w,--workers", "N", "How many workers (default: one per usable core)",
             [](auto& app, auto& text) { app.workers = detail::parse_count(text, 1, app::most_workers); });
  add.option("--name", "NAME", "What to call the app (default: its package or file name)",
             [](auto& app, auto& text) { app.name = text; });
  add.option("--env-file", "FILE", "Variables for the app, read again at each reload",
             [](auto& app, auto& text) { app.env_files.emplace_back(text); });
  add.option("--node", "PATH", "The Node binary (default: node on PATH)",
             [](auto& app, auto& text) { app.node = text; });
  add.option("--node-args", "FLAGS", "Flags for Node, as one quoted string",
             [](auto& app, auto& text) { app.node_args = app::split_shell_words(text, Env::current()); });
  add.flag("--plain", "Supervise any program as it is; it binds its own ports", [](auto& app) { app.plain = true; });
  add.flag("--watch", "Reload when a source file changes", [](auto& app) { app.watch = true; });
  add.option("--policy", "POLICY", "reuseport (default), round-robin or shared",
             [](auto& app, auto& text) { app.policy = parse_policy(text); });
  add.option("--sticky", "ip|header:NAME", "Keep each client on one worker",
             [](auto& app, auto& text) { app.sticky = parse_sticky(text); });
}

void add_life_options(const OptionGroup& add) {
  using detail::parse_duration;
  add.flag("--wait-ready", "A worker is ready once it has sent \"ready\"",
           [](auto& app) { app.rules.wait_ready = true; });
  add.option("--health", "PATH", "A worker is ready once it answers this with a 2xx",
             [](auto& app, auto& text) { app.rules.health_path = parse_health_path(text); });
  add.option("--ready-timeout", "TIME", "How long a new worker may take to be ready (default: 60s)",
             [](auto& app, auto& text) { app.rules.ready_timeout = parse_duration(text); });
  add.option("--min-uptime", "TIME", "How long it must then last to count as up (default: 1s)",
             [](auto& app, auto& text) { app.rules.min_uptime = parse_duration(text); });
  add.option("--probation", "TIME",
             "How long a reload's workers are judged against the old (default: 5s; 0: not at all)",
             [](auto& app, auto& text) { app.rules.probation = parse_duration(text); });
  add.option("--max-memory", "SIZE", "Replace a worker that holds more",
             [](auto& app, auto& text) { app.rules.max_memory = parse_at_least(text, "1M"); });
  add.option("--stuck-timeout", "TIME", "Replace a worker whose loop stands still this long (default: 60s; 0: never)",
             [](auto& app, auto& text) { app.rules.stuck_timeout = parse_duration(text); });
  add.option("--drain-timeout", "TIME",
             "How long a retiring worker's clients may take (default: 7s; requests at a reload: 10m)",
             [](auto& app, auto& text) { app.rules.limit_drain(parse_duration(text)); });
  add.option("--kill-timeout", "TIME", "How much longer its shutdown handler may take (default: 2s)",
             [](auto& app, auto& text) { app.rules.kill_timeout = parse_duration(text); });
  add.option("--stop-delay", "TIME", "Go on serving this long after SIGTERM, while /health fails",
             [](auto& app, auto& text) { app.rules.stop_delay = parse_duration(text); });
  add.flag("--no-preload", "Leave out the script that drains Node workers", [](auto& app) { app.preload = false; });
}

void add_output_options(const OptionGroup& add) {
  add.option("--log", "FILE", "Write the output here", [](auto& app, auto& text) { app.logs.out = text; });
  add.option("--error-log", "FILE", "Write stderr here instead", [](auto& app, auto& text) { app.logs.err = text; });
  add.option("--log-max-size", "SIZE", "For each log, with its rotated files (default: 100M)",
             [](auto& app, auto& text) { app.logs.max_size = parse_at_least(text, "10K"); });
  add.option("--metrics", "[HOST:]PORT", "Serve /metrics, /health and /workers/N/PATH, by default on loopback",
             [](auto& app, auto& text) { app.metrics = parse_metrics_address(text); });
}

void add_store_options(const OptionGroup& add) {
  add.option("--store", "URL", "disk (default), memory or redis://HOST:PORT; also $BROOD_STORE",
             [](auto& app, auto& text) { app.store = detail::StoreConfig(text, "", "").url; });
  add.option("--store-max-size", "SIZE", "For disk and memory (default: 16G)",
             [](auto& app, auto& text) { app.store_max_size = parse_at_least(text, "1M"); });
}

}  // namespace

void add_app_options(CLI::App& command, Overrides& overrides) {
  add_program_options({&command, &overrides, "The app"});
  add_life_options({&command, &overrides, "A worker's life"});
  add_output_options({&command, &overrides, "Output"});
  add_store_options({&command, &overrides, "Shared state"});
}

}  // namespace brood::cli
