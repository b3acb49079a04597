#include "queue/queue_key.hpp"

#include <fmt/core.h>

#include <charconv>

#include "store/packet.hpp"

namespace brood::detail {

std::string QueueKey::make_id(std::int64_t time, std::string_view submitter, std::int64_t ticket) {
  return fmt::format("{:0{}}-{}-{:0{}}", time, id_digits, submitter, ticket, id_digits);
}

std::optional<QueueKey> QueueKey::parse(std::string_view key) {
  if (!key.starts_with(queue_key_prefix)) return std::nullopt;
  std::size_t name_size = 0;
  const char* const end = key.data() + key.size();
  std::string_view rest(std::from_chars(key.data() + queue_key_prefix.size(), end, name_size).ptr, end);
  if (!rest.starts_with(':') || name_size >= rest.size()) return std::nullopt;
  const auto queue = rest.substr(1, name_size);
  rest.remove_prefix(1 + name_size);
  const auto slash = rest.find('/', 1);
  if (!rest.starts_with('/') || slash == std::string_view::npos) return std::nullopt;
  return QueueKey{queue, rest.substr(1, slash - 1), rest.substr(slash + 1)};
}

std::string QueueKey::to_string() const {
  return fmt::format("{}{}:{}/{}/{}", queue_key_prefix, queue.size(), queue, kind, id);
}

}  // namespace brood::detail
