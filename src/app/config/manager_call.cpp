#include "app/config/manager_call.hpp"

#include <filesystem>
#include <span>
#include <utility>

#include <brood/base/error.hpp>

#include "app/config/one_of.hpp"

namespace brood::app {
namespace {

class ManagerCallParser {
 public:
  explicit ManagerCallParser(const std::vector<std::string>& words)
      : manager_(std::filesystem::path(words.front()).filename()), rest_(std::span(words).subspan(1)) {}

  ManagerCall parse() {
    if (manager_ == "npm") {
      parse_npm();
    } else {
      parse_other();
    }
    if (call_.words.empty()) refuse("names no script");
    return std::move(call_);
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(std::errc::invalid_argument, manager_ + " " + cause, "", "only one program can be supervised");
  }

  std::string take() {
    if (rest_.empty()) refuse("lacks a word at its end");
    return std::exchange(rest_, rest_.subspan(1)).front();
  }

  bool take_if(std::initializer_list<std::string_view> choices) {
    if (rest_.empty() || !is_one_of(rest_.front(), choices)) return false;
    take();
    return true;
  }

  void take_flags() {
    while (!rest_.empty() && rest_.front().starts_with('-') && rest_.front() != "--") take_flag();
  }

  void take_flag() {
    const auto word = take();
    const auto equals = word.find('=');
    const auto flag = word.substr(0, equals);
    const auto value = [&] { return equals == std::string::npos ? take() : word.substr(equals + 1); };
    const auto name = flag.substr(std::min(flag.find_first_not_of('-'), flag.size()));
    if (is_one_of(flag, {"--prefix", "-C", "--dir", "--cwd"})) {
      call_.folder = value();
    } else if (is_one_of(flag, {"--workspace", "--filter", "-F"}) || (flag == "-w" && manager_ != "pnpm")) {
      if (!std::exchange(call_.workspace, value()).empty()) refuse("is given several workspaces");
    } else if (is_one_of(flag, {"--workspaces", "-ws", "--ws", "--recursive", "-r", "--parallel"})) {
      refuse(flag + " runs a script in every workspace");
    } else if (is_one_of(flag, {"-p", "--package", "-c", "--call"}) && manager_ == "npx") {
      refuse(flag + " chooses the program by itself");
    } else if (equals != std::string::npos || is_one_of(name, {"loglevel", "node-options", "userconfig", "registry",
                                                               "cache", "script-shell", "omit"})) {
      call_.config[name] = value();
    } else if (flag.starts_with("--")) {
      call_.config[name] = "true";
    }
  }

  /// npm takes every flag before `--` for its own.
  void parse_npm() {
    auto& words = call_.words;
    for (take_flags(); !rest_.empty() && !take_if({"--"}); take_flags()) words.push_back(take());
    words.insert(words.end(), rest_.begin(), rest_.end());
    if (words.empty() || is_one_of(words.front(), {"start", "test", "stop", "restart"})) return;
    call_.may_be_program = is_one_of(words.front(), {"exec", "x"});
    call_.may_be_script = !call_.may_be_program;
    if (!call_.may_be_program && !is_one_of(words.front(), {"run", "run-script"}))
      refuse(words.front() + " runs no script");
    words.erase(words.begin());
  }

  /// The others leave what follows the script's name to the script.
  void parse_other() {
    call_.runs_pre_script = manager_ != "node";
    call_.may_be_program = manager_ != "node";
    take_flags();
    if (manager_ == "yarn" && take_if({"workspace"})) call_.workspace = take();
    call_.may_be_script = manager_ != "npx" && (manager_ == "node" || !take_if({"exec"}));
    if (call_.may_be_script && manager_ != "node") take_if({"run", "run-script"});
    take_flags();
    take_if({"--"});
    call_.words.push_back(take());
    if (call_.may_be_script) take_if({"--"});
    call_.words.insert(call_.words.end(), rest_.begin(), rest_.end());
  }

  std::string manager_;
  std::span<const std::string> rest_;
  ManagerCall call_;
};

}  // namespace

bool is_package_manager(const std::string& program) {
  return is_one_of(std::filesystem::path(program).filename().native(), {"npm", "npx", "yarn", "pnpm"});
}

ManagerCall parse_manager_call(const std::vector<std::string>& words) { return ManagerCallParser(words).parse(); }

}  // namespace brood::app
