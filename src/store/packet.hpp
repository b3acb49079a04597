#pragma once

#include <optional>
#include <string>
#include <vector>

#include <brood/base/error.hpp>

#include "base/byte_buffer.hpp"

namespace brood::detail {

inline constexpr double store_protocol_version = 2;
/// Of a key or a topic. LMDB allows 511 bytes, of which the index of expiries needs nine.
inline constexpr std::size_t longest_key = 500;
inline constexpr std::size_t largest_stored_value = std::size_t{64} << 20;
/// What a subscriber may have unread.
inline constexpr std::size_t largest_backlog = std::size_t{16} << 20;

/// node/store/protocol.cjs has the same numbers.
enum class Op : std::uint8_t {
  // Requests. Each comment names what the request has besides `key`, and then what its answer has.
  hello,      ///< number: the protocol's version
  locate,     ///< -> key: LMDB's folder; number: its size limit
  get,        ///< number: whether to tell the ttl too -> value; number: as for `ttl`
  ttl,        ///< -> number: milliseconds, `for_ever` or `no_key`
  list,       ///< number: how many; expected: a cursor -> value: each key's rest, and a NUL; expected: the next cursor
  set,        ///< value, ttl; number: for an internal key, whether a full store refuses it
  del,        ///< -> number: whether it was there
  expire,     ///< ttl -> number: whether it was there
  incr,       ///< number, ttl -> number
  swap,       ///< expected, value, ttl -> number: whether it did
  publish,    ///< value
  subscribe,  ///<
  unsubscribe,  ///<
  // From a host.
  answer,
  error,    ///< number: errno; key: the operation; expected: its subject; value: the cause
  message,  ///< key: the topic; value
  gap,      ///< key: the topic; number: how many were missed
  bye,      ///< No request that is still unanswered has been acted on.
};

/// A request to a store or its answer, for every back end and on the wire alike.
struct Packet {
  static constexpr double for_ever = -1;
  static constexpr double no_key = -2;

  [[nodiscard]] bool is_read() const noexcept { return op >= Op::get && op <= Op::list; }
  [[nodiscard]] bool is_write() const noexcept { return op >= Op::set && op <= Op::swap; }

  Op op = Op::answer;
  /// Pairs an answer with its request.
  std::uint32_t id = 0;
  double number = 0;
  /// In milliseconds.
  double ttl = for_ever;
  std::string key{};
  std::optional<std::string> value{};
  std::optional<std::string> expected{};

  friend bool operator==(const Packet&, const Packet&) = default;
};

/// In a frame as `Framing::advanced` has them.
void write_packet(const Packet& packet, ByteBuffer& out);
Packet read_packet(std::string_view frame);

/// A queue keeps its jobs under such keys, which users can neither give nor list.
inline bool is_internal_key(std::string_view key) noexcept { return key.starts_with('\0'); }
inline constexpr std::string_view queue_key_prefix{"\0q1", 3};

/// Throws if it is no request, or is past a limit.
void check_request(const Packet& request);
void check_user_key(std::string_view key);

/// Of a request to list.
std::size_t page_size_of(const Packet& request);
/// Those in its answer.
std::vector<std::string> keys_in(const Packet& answer, std::string_view prefix);

Packet packet_of(const Error& error);
void throw_if_error(const Packet& answer);

inline constexpr double largest_count = 9007199254740991;
/// Why `incr` fails.
Error not_a_counter(std::string_view key);

}  // namespace brood::detail
