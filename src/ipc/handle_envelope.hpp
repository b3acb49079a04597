#pragma once

#include <string_view>

#include <brood/ipc/message.hpp>

namespace brood::detail {

/// The `cmd` of one of Node's internal messages, or nothing for a user's message.
[[nodiscard]] std::string_view internal_command(const Value& value) noexcept;

/// The `NODE_HANDLE` message that carries `value` and describes `handle`.
[[nodiscard]] Value wrap_in_envelope(const Value& value, const Handle& handle);

/// The message inside an envelope, with the descriptor that came with it. `counted` is held while it is open.
[[nodiscard]] Message open_envelope(const Value& envelope, Fd fd, std::shared_ptr<void> counted);

/// The envelope that describes the handle: a resent one arrives wrapped in a second.
[[nodiscard]] const Value& inner_envelope(const Value& envelope) noexcept;

}  // namespace brood::detail
