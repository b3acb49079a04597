#include "store/config.hpp"

#include <sys/auxv.h>

#include <brood/base/env.hpp>
#include <brood/base/error.hpp>

#include "base/app_name.hpp"

namespace brood::detail {
namespace {

/// As it was called, so that a release behind a `current` link finds the store of the one before.
const std::filesystem::path& program_path() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  static const auto path = std::filesystem::absolute(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
  return path;
}

// Before `main` can change the working folder.
[[maybe_unused]] const auto& program_path_at_start = program_path();  // NOLINT(cert-err58-cpp)

}  // namespace

StoreConfig::StoreConfig(std::string_view given_url, std::string app_name, std::string local_name)
    : url(given_url.empty() ? "disk" : given_url), app(std::move(app_name)), state_name(std::move(local_name)) {
  if (url != "disk" && url != "memory") redis = RedisUrl::parse(url);
}

std::shared_ptr<const StoreConfig> StoreConfig::of(const StoreOptions& options) {
  const auto named = options.app.empty() ? "" : tidy_name(std::string(options.app));
  if (options.timeout <= Duration::zero())
    throw Error(std::errc::invalid_argument, "open", "the store", "its timeout must be above zero");

  const auto inherited_url = get_env(store_url_variable).value_or("disk");
  const auto program = tidy_name(program_path().filename());
  const auto config =
      std::make_shared<StoreConfig>(options.url.empty() ? inherited_url : options.url,
                                    named.empty() ? get_env(store_app_variable).value_or(program) : named,
                                    named.empty() ? default_state_name(program, program_path()) : named);
  if (named.empty() && config->url == inherited_url) config->socket = get_env(store_socket_variable).value_or("");
  config->max_size = options.max_size;
  config->timeout = options.timeout;
  return config;
}

}  // namespace brood::detail
