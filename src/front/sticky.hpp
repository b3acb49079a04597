#pragma once

#include <string>
#include <unordered_map>

#include <brood/core/timer.hpp>

#include "front/admission.hpp"
#include "http/wire/message_head.hpp"

namespace brood::detail {

/// What keeps a client on one worker. With neither name, its IP address.
struct Sticky {
  /// A hash of who has sent a request, or nothing if it may go to any worker.
  [[nodiscard]] std::optional<std::uint64_t> identify(const MessageHead& request, std::string_view host) const;
  /// The same for the client that a response gives its cookie to, if it does.
  [[nodiscard]] std::optional<std::uint64_t> introduced_by(const MessageHead& response) const;

  /// A request without this header goes by its address.
  std::string header{};
  /// A request without this cookie is from a new client.
  std::string cookie{};

  friend bool operator==(const Sticky&, const Sticky&) = default;
};

/// Which worker each recent client has, so that a client moves only when its own worker leaves. One that has been away
/// for some minutes is forgotten, as are the oldest of a very large crowd.
class StickyClients {
 public:
  /// The index of the client's worker, which it is given if it has none. Nothing if no worker is admitted.
  std::optional<std::size_t> choose(std::uint64_t client, std::span<const Candidate> candidates, Clock::time_point now);
  void assign(std::uint64_t client, const Candidate& worker, Clock::time_point now);

 private:
  struct Assignment {
    int worker = 0;
    std::uintptr_t release = 0;
  };

  [[nodiscard]] Assignment find(std::uint64_t client) const;

  std::unordered_map<std::uint64_t, Assignment> recent_;
  std::unordered_map<std::uint64_t, Assignment> earlier_;
  Clock::time_point recent_since_;
};

}  // namespace brood::detail
