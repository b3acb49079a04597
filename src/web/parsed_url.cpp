#include "web/parsed_url.hpp"

#include <fmt/core.h>

#include "base/passwords.hpp"

namespace brood::detail {

ParsedUrl::ParsedUrl(std::string_view text, std::string_view scheme) {
  // As a browser does, it escapes what a URL cannot hold, and leaves the rest as it is.
  std::string escaped;
  const auto path = text.find_first_of("/?", text.find("://") + 3);
  for (std::size_t index = 0; index < text.size(); ++index) {
    const auto byte = static_cast<unsigned char>(text[index]);
    const bool is_unfit = byte <= ' ' || (byte >= 0x7F && index >= path);
    is_unfit ? escaped.append(fmt::format("%{:02X}", byte)) : escaped.append(1, text[index]);
  }
  const auto status = curl_url_set(handle_.get(), CURLUPART_URL, escaped.c_str(), CURLU_NON_SUPPORT_SCHEME);
  const auto found = part(CURLUPART_SCHEME);
  is_secure_ = found == std::string(scheme) + 's';
  if (status == CURLUE_OK && (found == scheme || is_secure_)) return;
  const bool has_scheme = text.find("://") != std::string_view::npos;
  throw Error(std::errc::invalid_argument, "use the URL", without_password(escaped),
              status != CURLUE_OK && has_scheme ? curl_url_strerror(status)
                                                : fmt::format("it must begin with {0}:// or {0}s://", scheme));
}

std::string ParsedUrl::part(CURLUPart which) const {
  char* text = nullptr;
  curl_url_get(handle_.get(), which, &text, 0);
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return text != nullptr ? text : "";
}

std::string ParsedUrl::label() const {
  const auto port = part(CURLUPART_PORT);
  return fmt::format("{}://{}{}{}{}", part(CURLUPART_SCHEME), part(CURLUPART_HOST), port.empty() ? "" : ":", port,
                     part(CURLUPART_PATH));
}

}  // namespace brood::detail
