#pragma once

#include <optional>
#include <string>

// A queue in the embedded store, version 1. Each key is a NUL, "q1", the size of the queue's name, ":", that name, and:
//
//     /job/ID                [name, args]. ID is TIME-SUBMITTER-TICKET, so the oldest sorts first
//     /lease/ID              there while a consumer has it, and until its next attempt is due
//     /attempts/ID           how many have begun
//     /reply/SUBMITTER/ID    {value} or {error}
//     /failed/ID             [name, args]
//     /error/ID              [message, attempts]

namespace brood::detail {

/// The parts of such a key.
struct QueueKey {
  /// In an id, of its time and of its ticket.
  static constexpr std::size_t id_digits = 15;

  static std::string make_id(std::int64_t time, std::string_view submitter, std::int64_t ticket);
  /// Nothing if it is no queue's. The result points into `key`.
  static std::optional<QueueKey> parse(std::string_view key);

  [[nodiscard]] std::string to_string() const;

  std::string_view queue;
  std::string_view kind;
  std::string_view id;
};

}  // namespace brood::detail
