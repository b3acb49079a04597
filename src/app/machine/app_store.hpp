#pragma once

#include "store/config.hpp"

namespace brood::app {

/// The store of the app that has this name: through its supervisor if it runs, and otherwise $BROOD_STORE or its own
/// files. With a `url`, the store that it would have there. Only with `may_create` does it make one on disk.
Task<std::shared_ptr<const detail::StoreConfig>> find_store(std::string name, std::string url, bool may_create);

}  // namespace brood::app
