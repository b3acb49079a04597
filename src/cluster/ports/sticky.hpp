#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <brood/core/task.hpp>

namespace brood::detail {

/// What keeps a client on one worker.
struct Sticky {
  /// A request header. Empty, or missing from a request: the client's IP address.
  std::string header;
};

/// The first of a header's comma-separated values, in the start of a request. Empty if the request has no such
/// header or is not HTTP, and nothing at all if more bytes are needed to tell.
std::optional<std::string_view> find_header_value(std::string_view start, std::string_view name) noexcept;

/// A hash of who is calling, found without taking any byte from the connection. Nothing if there is no telling.
Task<std::optional<std::uint64_t>> identify_client(const Sticky& sticky, int connection);

/// A new client goes to the slot for which this is highest, so one that was forgotten mostly finds its worker again.
std::uint64_t affinity(std::uint64_t client, int slot) noexcept;

}  // namespace brood::detail
