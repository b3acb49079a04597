#pragma once

#include <brood/base/error.hpp>
#include <brood/io/stream.hpp>

#include "front/backend.hpp"

namespace brood::detail::front {

class Session;

/// A connection to one worker, for one client. It is in its thread's list while its request may be unread.
class Upstream : public Link {
 public:
  /// `addresses` are the client's, as the backend's channel has them. Throws if the worker cannot be reached just now,
  /// or descriptors are short.
  Upstream(Session& owner, std::shared_ptr<Backend> worker, std::uint64_t number, std::string_view addresses);

  /// A failure is left for the reader to find, after whatever the worker has sent.
  void send(std::string_view bytes) noexcept;
  void note_failure(const Error& error) noexcept;
  void end() noexcept;
  /// What is still queued for the worker is delivered first, within a time limit.
  static Task<> close(std::shared_ptr<Upstream> self);

  /// How many of the bytes sent are still in the worker's socket. Zero if there is no telling.
  [[nodiscard]] std::size_t unread() const noexcept;
  /// Takes the last `size` bytes out of the worker's socket, if it has read none of them.
  bool take_back(std::size_t size) noexcept;
  /// Until this, the worker's closing its end is not seen here. After it, nothing can be taken back.
  void let_go_of_far_end() noexcept { far_end_.close(); }

  [[nodiscard]] bool is_open() const noexcept { return is_open_; }
  [[nodiscard]] bool is_reusable(Clock::time_point now) const noexcept;
  [[nodiscard]] bool has_hung_up() const noexcept;

  Session* const session;
  const std::shared_ptr<Backend> backend;
  const std::uint64_t id;
  Stream stream;
  /// When it was last sent a request, or found to have one unread, or finished a response.
  Clock::time_point used_at = Clock::now();
  /// It has carried a whole response.
  bool has_served = false;
  /// The worker's server, or the program's port, turned it away before the app could see it.
  bool was_refused = false;
  bool was_reset = false;
  /// With a FIN, which acknowledges all that had come before it.
  bool has_ended_in_order = false;

 private:
  /// A copy of the worker's end.
  Fd far_end_;
  bool is_open_ = true;
};

}  // namespace brood::detail::front
