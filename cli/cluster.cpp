#include <brood/core/cores.hpp>
#include <brood/core/loop.hpp>

#include "commands.hpp"
#include "supervisor/app_runner.hpp"
#include "supervisor/shell_words.hpp"
#include "supervisor/units.hpp"

namespace brood::cli {
namespace {

constexpr unsigned most_workers = 1024;

struct ClusterArguments {
  supervisor::AppRequest request;
  supervisor::RunSettings settings{.workers = available_parallelism(), .policy = detail::policy_from_environment()};
  std::string name;
};

/// An option whose text `read` turns into a value, or refuses with an `Error`.
template <class T, class Read>
CLI::Option* add_parsed(CLI::App& command, const std::string& name, T& value, Read read, const std::string& help) {
  const auto store = [&value, read, name](const std::string& text) {
    try {
      value = read(text);
    } catch (const Error& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  return command.add_option_function<std::string>(name, store, help);
}

cluster::Policy parse_policy(const std::string& name) {
  if (name == "reuseport") return cluster::Policy::reuseport;
  if (name == "round-robin") return cluster::Policy::round_robin;
  if (name == "shared") return cluster::Policy::shared;
  throw Error(std::errc::invalid_argument, "there is no policy", name, "choose reuseport, round-robin or shared");
}

std::vector<std::string> parse_node_args(const std::string& text) {
  return supervisor::split_shell_words(text, Env::current());
}

}  // namespace

void add_cluster_command(CLI::App& brood, int& exit_code) {
  const auto arguments = std::make_shared<ClusterArguments>();
  auto& [request, settings, name] = *arguments;
  auto& command = *brood.add_subcommand("cluster", "Run a server on every core, and replace workers that die");
  command.footer("Example:\n  brood cluster -w 4 server.js --port 8080\n\nOptions after APP belong to the app.");
  command.positionals_at_end();

  command.add_option("APP", request.path, "A script, a folder with a package.json, or a program built on Brood")
      ->required()
      ->type_name("");
  command.add_option("ARGS", request.args, "The app's own arguments")->type_name("");
  command.add_option("-w,--workers", settings.workers, "How many workers (default: one per usable core)")
      ->check(CLI::Range(1U, most_workers).description(""))
      ->type_name("N");
  command.add_option("--name", name, "What to call the app (default: its package or file name)")->type_name("NAME");
  add_parsed(command, "--policy", settings.policy, parse_policy, "reuseport (default), round-robin or shared")
      ->type_name("POLICY");
  command.add_option("--node", request.node, "The Node binary (default: node on PATH)")->type_name("PATH");
  add_parsed(command, "--node-args", request.node_args, parse_node_args, "Flags for Node, as one quoted string")
      ->type_name("FLAGS");
  add_parsed(command, "--drain-timeout", settings.stop_limits.drain, supervisor::parse_duration,
             "How long requests may take to finish at a stop (default: 7s)")
      ->type_name("TIME");
  add_parsed(command, "--kill-timeout", settings.stop_limits.kill, supervisor::parse_duration,
             "How much longer the app's shutdown handler may take (default: 2s)")
      ->type_name("TIME");
  command.add_flag("!--no-preload", settings.preload, "Leave out the script that drains Node workers");

  command.callback([arguments, &exit_code] {
    auto app = supervisor::resolve_app(arguments->request);
    if (!arguments->name.empty()) app.name = arguments->name;
    const bool orderly = run([&] { return supervisor::run_app(std::move(app), arguments->settings); });
    exit_code = orderly ? 0 : 1;
  });
}

}  // namespace brood::cli
