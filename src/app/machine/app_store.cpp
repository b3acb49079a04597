#include "app/machine/app_store.hpp"

#include <brood/base/env.hpp>

#include "app/machine/known_apps.hpp"
#include "base/app_name.hpp"
#include "base/runtime_folder.hpp"

namespace brood::app {

Task<std::shared_ptr<const detail::StoreConfig>> find_store(std::string name, std::string url, bool may_create) {
  auto known = co_await KnownApps::list();
  auto* const app = known.find(name);
  const ControlRequest request{.command = "store"};
  std::optional<Value> host;
  if (app != nullptr && url.empty()) host = co_await app->ask_if_running(request);
  const auto* const record = app != nullptr && app->record ? &*app->record : nullptr;
  if (url.empty() && !host) url = get_env(detail::store_url_variable).value_or("");
  const auto tidy = detail::tidy_name(app != nullptr ? app->name : name);
  const auto config = std::make_shared<detail::StoreConfig>(url, tidy, record != nullptr ? record->state_name : tidy);
  const auto refusal = [&](std::string_view cause) {
    return Error(std::errc::no_such_file_or_directory, "cannot open the store of", name, cause);
  };
  if (config->redis) co_return config;
  if (host) {
    config->socket = host->as<std::string>();
    co_return config;
  }
  if (config->is_in_memory()) throw refusal("one in memory is reached only through its running app, with no --store");
  if (url.empty() && record != nullptr && record->is_store_on_redis)
    throw refusal("it is on Redis and the app is not running; give its URL with --store");
  if (!may_create && !exists(detail::state_folder(config->state_name) / "store"))
    throw refusal("no app of that name runs, or has a store on this machine");
  co_return config;
}

}  // namespace brood::app
