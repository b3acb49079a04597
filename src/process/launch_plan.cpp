#include "process/launch_plan.hpp"

#include "process/program_path.hpp"
#include "process/shell_quoting.hpp"

namespace brood::detail {
namespace {

Env environment_for(const ProcessOptions& options, const ChildStdio& stdio) {
  Env env = options.env ? *options.env : Env::current();
  // These describe this process's own channel. A Node child that saw them would take a stranger for its parent.
  env.unset(channel_fd_variable).unset(serialization_variable);
  if (!options.env || !stdio.channel_number) env.unset(worker_id_variable);
  if (stdio.channel_number) {
    env.set(channel_fd_variable, std::to_string(*stdio.channel_number));
    env.set(serialization_variable, options.serialization == Serialization::json ? "json" : "advanced");
  }
  return env;
}

}  // namespace

LaunchPlan plan_launch(std::string_view program, const Args& args, const ProcessOptions& options,
                       const ChildStdio& stdio) {
  const bool contained = options.kill_tree || options.timeout > Duration::zero();
  const auto env = environment_for(options, stdio);
  LaunchPlan plan{.program = std::string(options.shell.empty() ? TextView(program) : options.shell),
                  .search_path = search_path_of(env),
                  .argv = {},
                  .env = env.entries(),
                  .cwd = std::string(options.cwd),
                  .fds = stdio.child_fds,
                  .uid = options.uid,
                  .gid = options.gid,
                  .new_session = options.detached || stdio.terminal,
                  .new_group = contained,
                  .die_with_parent = options.die_with_parent || (contained && !options.detached),
                  .terminal = stdio.terminal ? stdio.terminal->child_end() : -1};
  plan.argv.emplace_back(options.argv0.empty() ? plan.program : options.argv0);
  if (options.shell.empty()) {
    plan.argv.insert(plan.argv.end(), args.words().begin(), args.words().end());
    return plan;
  }
  std::string command(program);
  for (const auto& word : args.words()) command += " " + quoted_for_shell(word);
  plan.argv.emplace_back("-c");
  plan.argv.push_back(std::move(command));
  return plan;
}

}  // namespace brood::detail
