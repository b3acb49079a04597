#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include <brood/http/router.hpp>

#include "core/blocking_call.hpp"
#include "http/wire/byte_range.hpp"
#include "http/wire/message_head.hpp"

namespace brood::http {
namespace {

struct OpenFile {
  std::shared_ptr<const Fd> fd;
  std::uint64_t size;
  std::string etag;
  std::string_view type;
};

std::string_view media_type_of(const std::filesystem::path& path) {
  static constexpr auto types =
      std::to_array<std::pair<std::string_view, std::string_view>>({{".html", "text/html; charset=utf-8"},
                                                                    {".css", "text/css; charset=utf-8"},
                                                                    {".js", "text/javascript; charset=utf-8"},
                                                                    {".mjs", "text/javascript; charset=utf-8"},
                                                                    {".txt", "text/plain; charset=utf-8"},
                                                                    {".csv", "text/csv; charset=utf-8"},
                                                                    {".json", "application/json"},
                                                                    {".map", "application/json"},
                                                                    {".xml", "application/xml"},
                                                                    {".pdf", "application/pdf"},
                                                                    {".wasm", "application/wasm"},
                                                                    {".svg", "image/svg+xml"},
                                                                    {".png", "image/png"},
                                                                    {".jpg", "image/jpeg"},
                                                                    {".jpeg", "image/jpeg"},
                                                                    {".gif", "image/gif"},
                                                                    {".webp", "image/webp"},
                                                                    {".avif", "image/avif"},
                                                                    {".ico", "image/x-icon"},
                                                                    {".woff", "font/woff"},
                                                                    {".woff2", "font/woff2"},
                                                                    {".mp3", "audio/mpeg"},
                                                                    {".mp4", "video/mp4"},
                                                                    {".webm", "video/webm"}});
  const std::string ending = path.extension();
  for (const auto& [known, type] : types) {
    if (detail::equals_ignoring_case(known, ending)) return type;
  }
  return "application/octet-stream";
}

/// The kernel keeps the lookup inside the root, so no link or rename can lead it out meanwhile.
Fd open_beneath(const Fd& root, const std::filesystem::path& path, struct stat& status) {
  const open_how how{.flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
                     .mode = 0,
                     .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
  Fd file(static_cast<int>(syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how)));
  if (file && fstat(file.get(), &status) == 0) return file;
  for (const int absence : {ENOENT, ENOTDIR, EXDEV, ELOOP, ENAMETOOLONG, EACCES, ENXIO}) {
    if (errno == absence) throw StatusError(404);
  }
  throw last_error("open", path.native());
}

OpenFile open_to_send(const std::string& root, const std::string& given) {
  auto path = std::filesystem::path(given).relative_path();
  const auto is_hidden = [](const auto& name) { return name.native().starts_with('.') && name != ".well-known"; };
  if (given.find('\0') != std::string::npos || std::ranges::any_of(path, is_hidden)) throw StatusError(404);
  const Fd top(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!top) throw last_error("serve files from", root);
  struct stat status{};
  auto file = open_beneath(top, "." / path, status);
  if (S_ISDIR(status.st_mode)) file = open_beneath(top, path /= "index.html", status);
  if (!S_ISREG(status.st_mode)) throw StatusError(404);
  return {std::make_shared<const Fd>(std::move(file)), static_cast<std::uint64_t>(status.st_size),
          fmt::format("\"{:x}-{:x}.{:x}\"", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec),
          media_type_of(path)};
}

Task<std::string> read_block(std::shared_ptr<const Fd> file, detail::ByteRange range) {
  static constexpr std::uint64_t largest = std::uint64_t{256} << 10;
  return detail::call_blocking([file = std::move(file), range] {
    std::string block(std::min(range.end - range.start, largest), '\0');
    const long count = pread(file->get(), block.data(), block.size(), static_cast<off_t>(range.start));
    if (count < 0) throw last_error("read", "a file");
    if (count == 0) throw Error(std::errc::io_error, "send", "a file", "it has shrunk meanwhile");
    block.resize(static_cast<std::size_t>(count));
    return block;
  });
}

bool has_etag(std::string_view list, const std::string& etag) {
  return list == "*" || detail::has_token(list, etag) || detail::has_token(list, "W/" + etag);
}

}  // namespace

Task<> send_file(Request& request, Response& response, std::string root, std::string path) {
  const auto opening =
      detail::call_blocking([root = std::move(root), path = std::move(path)] { return open_to_send(root, path); });
  const auto file = co_await opening;
  response.set_header("ETag", file.etag).set_header("Accept-Ranges", "bytes");
  if (has_etag(request.header("If-None-Match").value_or(""), file.etag)) co_return response.status(304).end();

  const bool is_same_file = request.header("If-Range").value_or(file.etag) == file.etag;
  const auto asked = is_same_file ? detail::parse_range(request.header("Range").value_or(""), file.size) : std::nullopt;
  if (asked && asked->start == asked->end)
    co_return response.status(416).set_header("Content-Range", fmt::format("bytes */{}", file.size)).end();
  auto left = asked.value_or(detail::ByteRange{0, file.size});
  if (asked)
    response.status(206).set_header("Content-Range",
                                    fmt::format("bytes {}-{}/{}", left.start, left.end - 1, file.size));
  response.set_header("Content-Type", file.type).set_header("Content-Length", std::to_string(left.end - left.start));
  while (left.start < left.end && request.method() != "HEAD") {
    const auto block = co_await read_block(file.fd, left);
    left.start += block.size();
    if (left.start == left.end) co_return response.end(block);
    if (!response.write(block)) co_await response.drained();
  }
  response.end();
}

}  // namespace brood::http
