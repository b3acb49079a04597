#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>

#include <brood/base/error.hpp>

namespace brood::detail {

class ParsedUrl {
 public:
  /// Throws unless its scheme is `scheme`, or that with an "s".
  ParsedUrl(std::string_view text, std::string_view scheme);

  /// Empty if it has none.
  [[nodiscard]] std::string part(CURLUPart which) const;
  [[nodiscard]] bool is_secure() const noexcept { return is_secure_; }
  /// For errors: with neither its password nor its query, which may be secret too.
  [[nodiscard]] std::string label() const;
  [[nodiscard]] CURLU* get() const noexcept { return handle_.get(); }

 private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> handle_{curl_url(), curl_url_cleanup};
  bool is_secure_ = false;
};

}  // namespace brood::detail
