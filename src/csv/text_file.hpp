#pragma once

#include <vector>

#include "csv/reader.hpp"

namespace brood::detail {

/// A file's text as UTF-8 without a byte-order mark, whatever compression or encoding its first bytes announce.
class TextFile {
 public:
  /// `encoding` is a name that iconv knows, for a file without UTF-8's byte-order mark. By default its bytes are kept.
  TextFile(const std::string& path, std::string_view encoding);

  [[nodiscard]] FileReader& file() noexcept { return file_; }
  [[nodiscard]] Reader& text() noexcept { return decoders_.empty() ? file_ : *decoders_.back(); }
  /// Whether the text is the file's own bytes, at any offset that one may ask for.
  [[nodiscard]] bool is_seekable() const noexcept { return decoders_.empty() && file_.size() > 0; }

 private:
  FileReader file_;
  std::vector<std::unique_ptr<Reader>> decoders_;
};

}  // namespace brood::detail
