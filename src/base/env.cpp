#include <unistd.h>

#include <algorithm>

#include <brood/base/env.hpp>
#include <brood/base/error.hpp>

namespace brood {
namespace {

auto entry_named(std::string_view name) {
  return [name](std::string_view entry) {
    return entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name);
  };
}

}  // namespace

Env Env::of_process() {
  Env env;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) env.entries_.emplace_back(*entry);
  return env;
}

std::optional<std::string> Env::get(std::string_view name) const {
  const auto entry = std::ranges::find_if(entries_, entry_named(name));
  if (entry == entries_.end()) return std::nullopt;
  return entry->substr(name.size() + 1);
}

Env& Env::set(std::string_view name, std::string_view value) {
  auto entry = std::string(name).append("=").append(value);
  if (name.empty() || name.find('=') != std::string_view::npos || entry.find('\0') != std::string::npos) {
    throw Error(std::errc::invalid_argument, "set", "an environment variable",
                "its name is empty or holds '=', or it holds a NUL");
  }
  unset(name).entries_.push_back(std::move(entry));
  return *this;
}

Env& Env::unset(std::string_view name) {
  std::erase_if(entries_, entry_named(name));
  return *this;
}

Env& Env::merge(const Env& other) {
  for (const std::string_view entry : other.entries_) {
    const auto equals = entry.find('=');
    if (equals != std::string_view::npos && equals > 0) set(entry.substr(0, equals), entry.substr(equals + 1));
  }
  return *this;
}

}  // namespace brood
