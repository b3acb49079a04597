#include "app/inspector_ports.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <iomanip>
#include <sstream>

#include "cluster/preload.hpp"

namespace brood::app {
namespace {

struct InspectorRequest {
  /// Says whether the word was about the inspector.
  bool read(std::string_view word) {
    const auto equals = word.find('=');
    const auto name = word.substr(0, equals);
    const bool opens = name == "--inspect" || name == "--inspect-brk" || name == "--inspect-wait";
    sets_publicity |= name == "--inspect-publish-uid";
    if (!opens && name != "--inspect-port") return false;
    is_wanted |= opens;
    const auto digits = equals == std::string_view::npos ? "" : word.substr(word.find_last_of("=:") + 1);
    // A host alone may begin with digits too.
    if (digits.find('.') == std::string_view::npos) std::from_chars(digits.begin(), digits.end(), port);
    return true;
  }

  bool is_wanted = false;
  bool sets_publicity = false;
  int port = 9229;
};

bool takes_value(std::string_view flag) {
  constexpr std::array flags{"-r",         "--require", "--import",    "--loader", "--experimental-loader",
                             "--env-file", "-C",        "--conditions"};
  return std::ranges::find(flags, flag) != flags.end();
}

}  // namespace

std::shared_ptr<detail::WorkerLink> InspectorPorts::start(detail::WorkerCommand command, int slot,
                                                          detail::Primary& primary) {
  InspectorRequest request;
  const auto options = command.env.get("NODE_OPTIONS").value_or("");
  std::istringstream words(options);
  for (std::string word; words >> std::quoted(word);) request.read(word);
  auto& args = command.args;
  auto after_last = args.begin();
  for (auto word = args.begin();
       word != args.end() && (word->starts_with('-') || (word != args.begin() && takes_value(word[-1]))); ++word) {
    if (request.read(*word)) after_last = word + 1;
  }
  if (!request.is_wanted && !request.sets_publicity && command.env.get("BROOD_NODE_OPTIONS")) {
    detail::prepend_node_options(command.env, {"--inspect-port=0", "--inspect-publish-uid=stderr"});
    auto worker = primary.fork(command, slot);
    worker->has_private_inspector = true;
    return worker;
  }
  if (!request.is_wanted || request.port == 0) return primary.fork(command, slot);

  std::erase_if(holders_,
                [](const auto& holder) { return holder.second.expired() || holder.second.lock()->process.status(); });
  int port = request.port + slot;
  while (holders_.contains(port)) ++port;
  const auto flag = fmt::format("--inspect-port={}", port);
  if (after_last == args.begin()) {
    command.env.set("NODE_OPTIONS", options + " " + flag);
  } else {
    args.insert(after_last, flag);
  }
  auto worker = primary.fork(command, slot);
  holders_[port] = worker;
  return worker;
}

}  // namespace brood::app
