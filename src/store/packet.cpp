#include "store/packet.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <bit>
#include <climits>
#include <cmath>

#include <brood/value/json.hpp>

namespace brood::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

struct [[gnu::packed]] PacketHead {
  Op op;
  std::uint32_t id;
  double number;
  double ttl;
  /// Of the three texts that follow, or -1 for one that is left out.
  std::int32_t key_size;
  std::int32_t value_size;
  std::int32_t expected_size;
};

std::int32_t size_of(const std::optional<std::string>& text) {
  return text ? static_cast<std::int32_t>(text->size()) : -1;
}

template <class T>
void append_bytes_of(const T& object, ByteBuffer& out) {
  out.append({reinterpret_cast<const char*>(&object), sizeof object});
}

Error malformed_packet() { return {std::errc::protocol_error, "read", "a packet of the store", "it is malformed"}; }

std::optional<std::string> take_text(std::string_view& rest, std::int32_t size) {
  if (size == -1) return std::nullopt;
  if (size < 0 || std::cmp_greater(size, rest.size())) throw malformed_packet();
  std::string text(rest.substr(0, static_cast<std::size_t>(size)));
  rest.remove_prefix(text.size());
  return text;
}

bool is_safe_integer(double number) { return std::abs(number) <= largest_count && number == std::trunc(number); }

}  // namespace

void write_packet(const Packet& packet, ByteBuffer& out) {
  const PacketHead head{packet.op,
                        packet.id,
                        packet.number,
                        packet.ttl,
                        static_cast<std::int32_t>(packet.key.size()),
                        size_of(packet.value),
                        size_of(packet.expected)};
  const auto texts = head.key_size + std::max(size_of(packet.value), 0) + std::max(size_of(packet.expected), 0);
  append_bytes_of(htonl(static_cast<std::uint32_t>(texts) + sizeof head), out);
  append_bytes_of(head, out);
  out.append(packet.key);
  if (packet.value) out.append(*packet.value);
  if (packet.expected) out.append(*packet.expected);
}

Packet read_packet(std::string_view frame) {
  PacketHead head{};
  if (frame.copy(reinterpret_cast<char*>(&head), sizeof head) < sizeof head || head.op > Op::bye)
    throw malformed_packet();
  frame.remove_prefix(sizeof head);
  Packet packet{head.op,
                head.id,
                head.number,
                head.ttl,
                take_text(frame, head.key_size).value_or(""),
                take_text(frame, head.value_size),
                take_text(frame, head.expected_size)};
  if (!frame.empty()) throw malformed_packet();
  return packet;
}

void check_request(const Packet& request) {
  constexpr double longest_ttl = 1e13;  // Over 300 years.
  const auto refuse = [&](std::errc code, std::string_view cause) {
    return Error(code, request.op >= Op::publish ? "use the topic" : "use the key", to_json(request.key.substr(0, 60)),
                 cause);
  };
  if (request.key.size() > longest_key)
    throw refuse(std::errc::invalid_argument, fmt::format("it is longer than {} bytes", longest_key));
  if (request.key.find('\0', request.op >= Op::publish ? 0 : 1) != std::string::npos)
    throw refuse(std::errc::invalid_argument, "it holds a NUL");
  // Redis cuts off a subscriber that is 32 MB behind, even by one message.
  const auto largest = request.op == Op::publish ? largest_backlog : largest_stored_value;
  if ((request.value && request.value->size() > largest) || (request.expected && request.expected->size() > largest))
    throw refuse(std::errc::message_size, fmt::format("the value is larger than {} MiB", largest >> 20U));
  if (!request.value && (request.op == Op::set || request.op == Op::publish))
    throw refuse(std::errc::invalid_argument, "the value is undefined");
  if (!is_safe_integer(request.number))
    throw refuse(std::errc::invalid_argument, "the step is not a whole number below 2^53");
  if (!is_safe_integer(request.ttl) || request.ttl < Packet::for_ever || request.ttl > longest_ttl)
    throw refuse(std::errc::invalid_argument, "the ttl is not a number of milliseconds up to 300 years");
  if (request.op >= Op::answer) throw malformed_packet();
}

void check_user_key(std::string_view key) {
  if (is_internal_key(key))
    throw Error(std::errc::invalid_argument, "use the key", to_json(key.substr(0, 60)), "it holds a NUL");
}

std::size_t page_size_of(const Packet& request) {
  constexpr double largest_page = 10'000;
  return static_cast<std::size_t>(request.number >= 1 ? std::min(request.number, largest_page) : largest_page);
}

std::vector<std::string> keys_in(const Packet& answer, std::string_view prefix) {
  std::vector<std::string> keys;
  for (std::string_view rest = answer.value ? *answer.value : std::string_view(); rest.ends_with('\0');) {
    const auto size = rest.find('\0');
    keys.emplace_back(prefix).append(rest.substr(0, size));
    rest.remove_prefix(size + 1);
  }
  return keys;
}

Packet packet_of(const Error& error) {
  return {.op = Op::error,
          .number = static_cast<double>(static_cast<int>(error.code())),
          .key = error.operation(),
          .value = std::string(error.cause()),
          .expected = error.subject()};
}

void throw_if_error(const Packet& answer) {
  if (answer.op != Op::error) return;
  if (!is_safe_integer(answer.number) || answer.number < 1 || answer.number > INT_MAX) throw malformed_packet();
  throw Error(static_cast<std::errc>(static_cast<int>(answer.number)), answer.key, answer.expected.value_or(""),
              answer.value.value_or(""));
}

Error not_a_counter(std::string_view key) {
  return {std::errc::result_out_of_range, "add to", to_json(key), "it or the sum is not a whole number below 2^53"};
}

}  // namespace brood::detail
