#include "app_command.hpp"

#include <brood/core/join.hpp>
#include <brood/core/loop.hpp>

#include "console.hpp"

namespace brood::cli {
namespace {

Task<bool> perform_on_named(const std::vector<std::string>& names, const AppAction& action, bool means_all) {
  auto known = co_await app::KnownApps::list();
  const auto apps = names.empty() && means_all ? known.all(action.is_in_all) : known.select(names, action.is_in_all);
  if (apps.empty()) print("There is no app to do that to.\n");
  co_return co_await perform_on(apps, action);
}

}  // namespace

Task<bool> report(Task<std::string> doing) {
  std::string text;
  try {
    text = co_await doing;
  } catch (const std::exception& error) {
    if (const auto* own = dynamic_cast<const Error*>(&error); own != nullptr && is_lost_reader(*own)) throw;
    print_error(error.what());
    co_return false;
  }
  print(text.empty() || text.ends_with('\n') ? text : text + "\n");
  co_return true;
}

Task<bool> perform_on(std::vector<app::KnownApp*> apps, const AppAction& action) {
  std::vector<Task<bool>> running;
  bool is_well = true;
  for (auto* app : apps) {
    auto doing = report(action.perform(*app));
    if (action.at_once) {
      running.push_back(std::move(doing));
    } else {
      is_well &= co_await doing;
    }
  }
  const auto results = co_await all(std::move(running));
  co_return is_well&& std::ranges::count(results, false) == 0;
}

void add_app_command(CLI::App& command, ExitCodes& exit, AppAction action, bool means_all) {
  const auto names = std::make_shared<std::vector<std::string>>();
  add_words(command, "NAME", *names,
            means_all ? "One or more apps (default: all)" : "One or more apps, or `all` (default: the only one)");
  command.callback([names, action = std::move(action), means_all, &exit] {
    exit.code = run([&] { return perform_on_named(*names, action, means_all); }) ? 0 : 1;
  });
}

}  // namespace brood::cli
