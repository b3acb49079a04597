#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include <brood/base/error.hpp>
#include <brood/io/file.hpp>

#include "base/signal_block.hpp"
#include "core/blocking_call.hpp"
#include "io/blocking_io.hpp"

namespace brood {
namespace {

Fd open_path(const std::string& path, FileMode mode) {
  if (path.find('\0') != std::string::npos)
    throw Error(std::errc::invalid_argument, "open", path.substr(0, path.find('\0')), "the path holds a NUL");
  const int flags =
      mode == FileMode::read ? O_RDONLY : O_WRONLY | O_CREAT | (mode == FileMode::append ? O_APPEND : O_TRUNC);
  Fd fd(open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, 0666));
  if (!fd) throw last_error("open", path);
  return fd;
}

void write_whole(const std::string& path, std::string_view contents, FileMode mode) {
  Fd fd = open_path(path, mode);
  const detail::SignalBlock no_sigpipe(SIGPIPE);  // The path may name a pipe.
  try {
    detail::write_all(fd.get(), contents, path);
  } catch (const Error& error) {
    if (error.code() == std::errc::broken_pipe) no_sigpipe.discard_pending();
    throw;
  }
  // Network file systems report a full disk only here.
  if (close(fd.release()) != 0 && errno != EINTR) throw last_error("write", path);
}

}  // namespace

std::string read_file_sync(const std::string& path) {
  const Fd fd = open_path(path, FileMode::read);
  struct stat status{};
  fstat(fd.get(), &status);
  // One byte more than its size, to see the end without growing. Files in /proc claim to be empty.
  std::string contents(status.st_size > 0 ? static_cast<std::size_t>(status.st_size) + 1 : 4096, '\0');
  for (std::size_t size = 0;;) {
    if (size == contents.size()) contents.resize(size * 2);
    const auto count = detail::read_some(fd.get(), std::span(contents).subspan(size), path);
    if (count == 0) {
      contents.resize(size);
      return contents;
    }
    size += count;
  }
}

void write_file_sync(const std::string& path, std::string_view contents) {
  write_whole(path, contents, FileMode::write);
}

void append_file_sync(const std::string& path, std::string_view contents) {
  write_whole(path, contents, FileMode::append);
}

Stream open_file_sync(const std::string& path, FileMode mode) { return Stream(open_path(path, mode)); }

Task<std::string> read_file(std::string path) {
  return detail::call_blocking([path = std::move(path)] { return read_file_sync(path); });
}

Task<> write_file(std::string path, std::string contents) {
  return detail::run_blocking(
      [path = std::move(path), contents = std::move(contents)] { write_file_sync(path, contents); });
}

Task<> append_file(std::string path, std::string contents) {
  return detail::run_blocking(
      [path = std::move(path), contents = std::move(contents)] { append_file_sync(path, contents); });
}

Task<Stream> open_file(std::string path, FileMode mode) {
  return detail::call_blocking([path = std::move(path), mode] { return open_file_sync(path, mode); });
}

}  // namespace brood
