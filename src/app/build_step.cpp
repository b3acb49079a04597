#include "app/build_step.hpp"

#include <fmt/core.h>

#include <brood/io/lines.hpp>

#include "base/text.hpp"

namespace brood::app {

Task<> run_build_step(AppConfig config, AppLog& log) {
  if (config.build.empty()) co_return;
  const auto& command = config.command;
  log.inform(fmt::format("running `{}`", config.build));
  auto child = spawn("/bin/sh", {"-c", config.build},
                     {.cwd = command.cwd,
                      .env = command.env,
                      .uid = command.uid,
                      .gid = command.gid,
                      .kill_tree = true,
                      .stdio = {Stdio::ignore, Stdio::pipe, Stdio::to_stdout}});
  std::string tail;
  Lines lines(child.out());
  while (const auto line = co_await lines.next()) {
    log.inform(*line);
    detail::keep_tail(tail, std::string(*line) + "\n", std::size_t{2} << 10);
  }
  const auto status = co_await child.wait();
  if (!status.ok())
    throw Error(std::errc::no_child_process, "cannot run", fmt::format("`{}`", config.build),
                fmt::format("it {}\n{}", status.to_string(), tail.substr(0, tail.size() - 1)));
}

}  // namespace brood::app
