#pragma once

#include <brood/io/stream.hpp>

#include "store/config.hpp"

// A dump, version 1, is lines of JSON. Bytes that are not UTF-8 are given in hexadecimal, under "key_hex" or
// "value_hex". A value is as the store keeps it, and "expires" is milliseconds since 1970. Jobs come last, as the
// keys of queue/queue_key.hpp.
//
//     {"brood_store_dump":1}
//     {"key":"hits","value":"42","expires":1800000000000}
//     {"keys":1}

namespace brood::app {

/// Gives `write` the dump in pieces, and says how many keys it has. Each key is as it was at some moment meanwhile.
Task<std::uint64_t> dump_store(std::shared_ptr<const detail::StoreConfig> config,
                               const Function<void(std::string_view)>& write);

/// Sets the dump's keys that have not expired, and says how many. It leaves all others. An error names the line.
Task<std::uint64_t> load_store(std::shared_ptr<const detail::StoreConfig> config, Stream& dump);

}  // namespace brood::app
