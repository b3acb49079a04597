#pragma once

#include <string>

#include <brood/base/fd.hpp>

namespace brood::cli {

/// A file that appears under its name only once all of it is there. A device or a pipe is written directly.
class WholeFile {
 public:
  enum class Access : std::uint8_t { usual, owner };

  explicit WholeFile(const std::string& path, Access access = Access::usual);
  WholeFile(const WholeFile&) = delete;
  WholeFile& operator=(const WholeFile&) = delete;
  ~WholeFile() { discard(); }

  void write(std::string_view bytes) const;
  void commit();
  void discard() noexcept;

 private:
  std::string path_;
  std::string draft_;
  Fd file_;
};

}  // namespace brood::cli
