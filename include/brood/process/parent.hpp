#pragma once

#include <brood/ipc/channel.hpp>

namespace brood {

/// Whether this process was started with a channel, by `fork` in Node or in Brood.
[[nodiscard]] bool has_parent_channel();

/// The channel to this process's parent: Node's `process.send` and `process.on('message')`. It belongs to the
/// loop that first asks for it, and closes when that loop ends. Throws if there is none.
[[nodiscard]] Channel& parent_channel();

}  // namespace brood
