#pragma once

#include <brood/io/stream.hpp>

namespace brood {

// Files are read and written on libuv's thread pool, which UV_THREADPOOL_SIZE sizes. Cancelling a call that has
// begun lets it finish unseen. The `_sync` forms block, and need no loop.

enum class FileMode : std::uint8_t {
  read,
  /// Creates the file, or empties it.
  write,
  /// Creates the file, or adds to its end.
  append,
};

Task<std::string> read_file(std::string path);
Task<> write_file(std::string path, std::string contents);
Task<> append_file(std::string path, std::string contents);
/// A stream to read or write a file of any size in constant memory.
Task<Stream> open_file(std::string path, FileMode mode = FileMode::read);

[[nodiscard]] std::string read_file_sync(const std::string& path);
void write_file_sync(const std::string& path, std::string_view contents);
void append_file_sync(const std::string& path, std::string_view contents);
[[nodiscard]] Stream open_file_sync(const std::string& path, FileMode mode = FileMode::read);

/// New streams on this process's own descriptors 0, 1 and 2. Closing one leaves the descriptor open.
[[nodiscard]] Stream standard_input();
[[nodiscard]] Stream standard_output();
[[nodiscard]] Stream standard_error();

}  // namespace brood
