#include "launched_child.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "addon.hpp"
#include "io/pairs.hpp"

namespace brood::addon {
namespace {

constexpr int new_pipe = -2;

std::vector<std::string> strings_in(const Napi::Value& value) {
  const auto array = value.As<Napi::Array>();
  std::vector<std::string> strings(array.Length());
  for (std::uint32_t index = 0; index < strings.size(); ++index) strings[index] = array.Get(index).ToString();
  return strings;
}

std::optional<unsigned> id_in(const Napi::Value& value) {
  return value.IsNumber() ? std::optional(value.As<Napi::Number>().Uint32Value()) : std::nullopt;
}

detail::LaunchPlan plan_of(const Napi::Object& options) {
  const bool is_detached = options.Get("detached").ToBoolean();
  const bool kills_tree = options.Get("killTree").ToBoolean();
  const auto cwd = options.Get("cwd");
  detail::LaunchPlan plan{.program = options.Get("file").ToString(),
                          .search_path = "/usr/local/bin:/bin:/usr/bin",
                          .argv = strings_in(options.Get("args")),
                          .env = strings_in(options.Get("envPairs")),
                          .cwd = cwd.IsString() ? cwd.ToString().Utf8Value() : "",
                          .fds = {},
                          .uid = id_in(options.Get("uid")),
                          .gid = id_in(options.Get("gid")),
                          .new_session = is_detached,
                          .new_group = kills_tree,
                          .die_with_parent = options.Get("dieWithParent").ToBoolean() || (kills_tree && !is_detached)};
  constexpr std::string_view prefix = "PATH=";
  const auto path = std::ranges::find_if(plan.env, [&](const auto& entry) { return entry.starts_with(prefix); });
  if (path != plan.env.end()) plan.search_path = path->substr(prefix.size());
  return plan;
}

}  // namespace

LaunchedChild::LaunchedChild(const Napi::Object& options, const Napi::Array& stdio)
    : pipes(stdio.Length()), kills_tree_(options.Get("killTree").ToBoolean()) {
  auto plan = plan_of(options);
  std::vector<Fd> far_ends(pipes.size());
  for (std::uint32_t number = 0; number < pipes.size(); ++number) {
    const int given = stdio.Get(number).ToNumber();
    if (given == new_pipe) {
      std::tie(pipes[number], far_ends[number]) = detail::open_socket_pair();
    } else if (number <= STDERR_FILENO && given < 0) {
      far_ends[number] = Fd(open("/dev/null", (number == STDIN_FILENO ? O_RDONLY : O_RDWR) | O_CLOEXEC));
      if (!far_ends[number]) throw last_error("open", "/dev/null");
    } else if (number <= STDERR_FILENO) {
      const int is_non_blocking = 0;  // Few programs could use it otherwise.
      ioctl(given, FIONBIO, &is_non_blocking);
    }
    plan.fds.push_back(far_ends[number] ? far_ends[number].get() : given);
  }
  process.emplace(plan);
}

int LaunchedChild::kill(int signal) noexcept {
  try {
    if (!kills_tree_ || signal == 0 || signal == SIGSTOP) return process->signal(signal) ? 0 : -ESRCH;
    process->signal_tree(signal, descendants_);
    has_signalled_tree_ |= signal == SIGTERM || signal == SIGINT;
    return 0;
  } catch (...) {
    return error_number_of(std::current_exception());
  }
}

bool LaunchedChild::dismiss_survivors() {
  if (!kills_tree_) return false;
  if (!has_signalled_tree_) kill(SIGTERM);
  return process->has_live_group();
}

}  // namespace brood::addon
