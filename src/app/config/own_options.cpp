#include "app/config/own_options.hpp"

#include <fmt/core.h>

#include "app/config/date_format.hpp"
#include "app/config/shell_words.hpp"
#include "base/units.hpp"
#include "store/config.hpp"
#include "supervise/schedule.hpp"

namespace brood::app {
namespace {

Error bad_option_value(std::string_view text, std::string_view form) {
  return {std::errc::invalid_argument, "cannot read", fmt::format("'{}'", text), form};
}

cluster::Policy parse_policy(const std::string& name) {
  if (name == "reuseport") return cluster::Policy::reuseport;
  if (name == "round-robin") return cluster::Policy::round_robin;
  if (name == "shared") return cluster::Policy::shared;
  if (name == "request") return cluster::Policy::request;
  throw Error(std::errc::invalid_argument, "there is no policy", name,
              "choose reuseport, round-robin, shared or request");
}

detail::Sticky parse_sticky(const std::string& text) {
  if (text == "ip") return {};
  const auto name = text.substr(text.find(':') + 1);
  if (text.starts_with("header:") && !name.empty()) return {.header = name};
  if (text.starts_with("cookie:") && !name.empty()) return {.cookie = name};
  throw bad_option_value(text, "write ip, header:NAME or cookie:NAME");
}

Address parse_host_and_port(const std::string& text, const std::string& usual_host) {
  const auto colon = text.rfind(':');
  auto host = colon == std::string::npos ? usual_host : text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return {.host = host, .port = static_cast<std::uint16_t>(detail::parse_count(text.substr(colon + 1), 0, 65535))};
}

std::string parse_health_path(const std::string& text) {
  const auto is_unfit = [](unsigned char letter) { return letter <= ' ' || letter >= 0x7F; };
  if (!text.starts_with('/') || std::ranges::any_of(text, is_unfit))
    throw bad_option_value(text, "write a path like /health");
  return text;
}

std::uint64_t parse_at_least(const std::string& text, const std::string& least) {
  const auto size = detail::parse_size(text);
  if (size < detail::parse_size(least)) throw bad_option_value(text, "the least is " + least);
  return size;
}

std::vector<OwnOption> program_options() {
  return {
      {"-w,--workers", "N", "How many workers (default: one per usable core)",
       [](auto& app, auto& text) { app.workers = detail::parse_count(text, 1, most_workers); }},
      {"--name", "NAME", "What to call the app (default: its package or file name)",
       [](auto& app, auto& text) { app.name = text; }},
      {"--env-file", "FILE", "Variables for the app, read again at each reload",
       [](auto& app, auto& text) { app.env_files.emplace_back(text); }},
      {"--node", "PATH", "The Node binary (default: node on PATH)", [](auto& app, auto& text) { app.node = text; }},
      {"--node-args", "FLAGS", "Flags for Node, as one quoted string",
       [](auto& app, auto& text) { app.node_args = split_shell_words(text, Env::current()); }},
      {"--plain", "", "Supervise any program as it is", [](auto& app, auto&) { app.plain = true; }},
      {"--port", "[HOST:]PORT", "With --plain: serve HTTP here, from copies that each listen on their $PORT",
       [](auto& app, auto& text) { app.port = parse_public_port(text); }},
      {"--watch", "", "Reload when a source file changes", [](auto& app, auto&) { app.watch = true; }},
      {"--policy", "POLICY", "reuseport (default), round-robin, shared, or request: each to a free worker",
       [](auto& app, auto& text) { app.policy = parse_policy(text); }},
      {"--sticky", "BY", "Keep each client on one worker, by ip, header:NAME or cookie:NAME",
       [](auto& app, auto& text) { app.sticky = parse_sticky(text); }},
  };
}

std::vector<OwnOption> life_options() {
  using detail::parse_duration;
  return {
      {"--wait-ready", "", "A worker is ready once it has sent \"ready\"",
       [](auto& app, auto&) { app.rules.wait_ready = true; }},
      {"--health", "PATH", "A worker is ready once it answers this with a 2xx",
       [](auto& app, auto& text) { app.rules.health_path = parse_health_path(text); }},
      {"--ready-timeout", "TIME", "How long a new worker may take to be ready (default: 60s)",
       [](auto& app, auto& text) { app.rules.ready_timeout = parse_duration(text); }},
      {"--min-uptime", "TIME", "How long it must then last to count as up (default: 1s)",
       [](auto& app, auto& text) { app.rules.min_uptime = parse_duration(text); }},
      {"--probation", "TIME", "How long a reload's workers are judged against the old (default: 5s; 0: not at all)",
       [](auto& app, auto& text) { app.rules.probation = parse_duration(text); }},
      {"--max-memory", "SIZE", "Replace a worker that holds more",
       [](auto& app, auto& text) { app.rules.max_memory = parse_at_least(text, "1M"); }},
      {"--stuck-timeout", "TIME", "Replace a worker whose loop stands still this long (default: 60s; 0: never)",
       [](auto& app, auto& text) { app.rules.stuck_timeout = parse_duration(text); }},
      {"--drain-timeout", "TIME",
       "How long a retiring worker's clients may take (default: 7s; requests at a reload: 10m)",
       [](auto& app, auto& text) { app.rules.limit_drain(parse_duration(text)); }},
      {"--kill-timeout", "TIME", "How much longer its shutdown handler may take (default: 2s)",
       [](auto& app, auto& text) { app.rules.kill_timeout = parse_duration(text); }},
      {"--stop-delay", "TIME", "Go on serving this long after SIGTERM, while /health fails",
       [](auto& app, auto& text) { app.rules.stop_delay = parse_duration(text); }},
      {"--no-restart", "", "Run it as a job: a worker that exits is not replaced",
       [](auto& app, auto&) { app.rules.restart.restarts = false; }},
      {"--cron", "EXPR", "Run a job again, or reload a server, at these times, as in '30 3 * * *'",
       [](auto& app, auto& text) { app.rules.restart.schedule = checked_schedule(text); }},
      {"--no-preload", "", "Leave out the script that drains Node workers",
       [](auto& app, auto&) { app.preload = false; }},
  };
}

std::vector<OwnOption> output_options() {
  return {
      {"--log", "FILE", "Write the output here",
       [](auto& app, auto& text) {
         app.logs.out = text;
         app.logs.keeps_err_apart = false;
       }},
      {"--error-log", "FILE", "Write stderr here instead", [](auto& app, auto& text) { app.logs.err = text; }},
      {"--log-max-size", "SIZE", "For each log, with its rotated files (default: 100M)",
       [](auto& app, auto& text) { app.logs.max_size = parse_at_least(text, "10K"); }},
      {"--time", "", "Begin each of the app's lines with the time",
       [](auto& app, auto&) { app.logs.date_format = usual_date_format; }},
      {"--metrics", "[HOST:]PORT", "Serve /metrics, /health and /workers/N/PATH, by default on loopback",
       [](auto& app, auto& text) { app.metrics = parse_host_and_port(text, "127.0.0.1"); }},
  };
}

std::vector<OwnOption> store_options() {
  return {
      {"--store", "URL", "disk (default), memory, or a URL such as rediss://HOST:PORT; also $BROOD_STORE",
       [](auto& app, auto& text) { app.store = detail::StoreConfig(text, "", "").url; }},
      {"--store-max-size", "SIZE", "For disk and memory (default: 16G)",
       [](auto& app, auto& text) { app.store_max_size = parse_at_least(text, "1M"); }},
  };
}

}  // namespace

std::string checked_schedule(const std::string& text) {
  (void)detail::Schedule::parse(text);
  return text;
}

Address parse_public_port(const std::string& text) {
  auto address = parse_host_and_port(text, "");
  if (address.host == "localhost") address.host = "127.0.0.1";
  if (!address.host.empty() && !detail::is_ip_address(address.host))
    throw bad_option_value(text, "write a port, or an IP address and a port, like 127.0.0.1:8000");
  return address;
}

std::vector<OwnOptionGroup> own_options() {
  return {{"The app", program_options()},
          {"A worker's life", life_options()},
          {"Output", output_options()},
          {"Shared state", store_options()}};
}

}  // namespace brood::app
