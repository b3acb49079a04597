#include "process/launch_plan.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "value/text.hpp"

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

std::string quoted_for_shell(std::string_view word) {
  const auto is_harmless = [](unsigned char letter) {
    return (letter < 0x80 && std::isalnum(letter) != 0) ||
           std::string_view("_-+.,/:@%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_harmless)) return std::string(word);
  return "'" + replace_all(word, "'", "'\\''") + "'";
}

LaunchPlan plan_launch(std::string_view program, const Args& args, const ProcessOptions& options,
                       const ChildStdio& stdio) {
  const bool contained = options.kill_tree || options.timeout > Duration::zero();
  LaunchPlan plan{.program = std::string(options.shell.empty() ? program : options.shell),
                  .argv = {},
                  .env = environment_for(options, stdio),
                  .cwd = std::string(options.cwd),
                  .fds = stdio.child_fds,
                  .uid = options.uid,
                  .gid = options.gid,
                  .new_session = options.detached,
                  .new_group = contained,
                  .die_with_parent = options.die_with_parent || (contained && !options.detached)};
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

std::optional<std::string> find_program(const std::string& name, const Env& env) {
  for (const auto& path : candidate_paths(name, env)) {
    if (access(path.c_str(), X_OK) == 0 && !std::filesystem::is_directory(path)) return std::filesystem::absolute(path);
  }
  return std::nullopt;
}

bool is_native_program(const std::string& path) {
  std::string magic(4, '\0');
  std::ifstream(path, std::ios::binary).read(magic.data(), 4);
  return magic == "\177ELF";
}

}  // namespace brood::detail
