#pragma once

#include <fmt/core.h>

#include <brood/value/value.hpp>

namespace brood::detail {

/// redis_broker.hpp lists a queue's streams.
inline std::string stream_key(std::string_view app, std::string_view queue, std::string_view stream) {
  return fmt::format("{}/{}/{}", app, queue, stream);
}

/// A stream's entry as Redis gives it: an id, and a list of names and values in turn.
struct StreamEntry {
  [[nodiscard]] const std::string& id() const { return (*entry)[0].get<std::string>(); }
  [[nodiscard]] std::size_t field_count() const { return (*entry)[1].get<Array>().size() / 2; }
  [[nodiscard]] const std::string& field(std::size_t index) const {
    return (*entry)[1][index * 2 + 1].get<std::string>();
  }

  const Value* entry;
};

}  // namespace brood::detail
