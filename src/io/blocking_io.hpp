#pragma once

// Reads and writes that wait, even on a descriptor that someone else has made non-blocking.

#include <span>
#include <string_view>

namespace brood::detail {

/// How many bytes were written: 0 on failure, with `errno` set.
std::size_t write_some(int fd, std::string_view bytes) noexcept;

/// Each throws an `Error` that names `subject`.
void write_all(int fd, std::string_view bytes, std::string_view subject);
/// 0 at the end.
std::size_t read_some(int fd, std::span<char> buffer, std::string_view subject);

}  // namespace brood::detail
