#pragma once

#include "store/config.hpp"

// A queue on Redis, version 1. Each entry's fields are in the order given, and hold stored values.
//
//     APP/NAME/jobs          a stream with one consumer group: job [name, args], reply-to, ticket
//     APP/NAME/replies/ID    a stream for each submitter: ticket, outcome {value} or {error}
//     APP/NAME/failed        a stream: job, error, attempts

namespace brood::detail {

struct QueueKeys {
  QueueKeys(const StoreConfig& config, std::string_view name)
      : prefix(config.app + '/' + std::string(name) + '/'), jobs(prefix + "jobs"), failed(prefix + "failed") {}

  std::string prefix;
  std::string jobs;
  std::string failed;
};

/// A stream's entry as Redis gives it: an id, and a list of names and values in turn.
struct StreamEntry {
  [[nodiscard]] const std::string& id() const { return (*entry)[0].get<std::string>(); }
  [[nodiscard]] const std::string& field(std::size_t index) const {
    return (*entry)[1][index * 2 + 1].get<std::string>();
  }

  const Value* entry;
};

/// Those of XREAD's or XREADGROUP's reply for one stream.
inline const Array& entries_read(const Value& reply) {
  static const Array none;
  return reply.is_nullish() ? none : reply[0][1].get<Array>();
}

/// How long a read may wait for an entry, well inside the time after which a silent Redis counts as away.
inline std::int64_t blocking_milliseconds(Duration timeout) {
  return std::max<std::int64_t>(timeout / 4 / std::chrono::milliseconds(1), 1);
}

inline constexpr Duration queue_retry_pause = std::chrono::milliseconds(50);

}  // namespace brood::detail
