#include "base/app_name.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/stable_hash.hpp"
#include "base/wtf8.hpp"

namespace brood::detail {

std::string printable_name(std::string name) {
  std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, '-');
  name.erase(0, name.find_first_not_of("- "));
  return name.empty() ? "app" : to_valid_utf8(std::move(name));
}

std::string tidy_name(std::string name) {
  constexpr std::size_t longest = 40;
  const auto is_awkward = [](unsigned char letter) {
    return letter < 0x80 && std::isalnum(letter) == 0 && letter != '_' && letter != '.';
  };
  std::ranges::replace_if(name, is_awkward, '-');
  name.erase(0, name.find_first_not_of("-."));
  if (name.size() > longest) name = default_state_name(name.substr(0, longest - 17), name);
  return name.empty() ? "app" : name;
}

std::string default_state_name(std::string_view name, const std::filesystem::path& app) {
  return fmt::format("{}-{:016x}", name, stable_hash(app.lexically_normal().native()));
}

}  // namespace brood::detail
