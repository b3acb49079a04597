// Newer releases of Node export a simdjson of their own, to which the library's would bind in part. So the addon links
// none, and supplies the one function that it would call, which sees only the text of errors.

#include "base/wtf8.hpp"

namespace simdjson {

bool validate_utf8(const char* bytes, std::size_t size) noexcept {
  using namespace brood::detail;
  for (std::string_view text(bytes, size); !text.empty();) {
    const bool is_spelt_out = text.starts_with("\uFFFD");
    const auto point = take_code_point(text);
    if (is_surrogate(point) || (point == replacement_character && !is_spelt_out)) return false;
  }
  return true;
}

}  // namespace simdjson
