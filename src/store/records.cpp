#include "store/records.hpp"

#include <endian.h>
#include <fmt/core.h>

#include <chrono>
#include <cmath>

#include <brood/value/json.hpp>

#include "core/scope_exit.hpp"
#include "store/stored_value.hpp"

namespace brood::detail {
namespace {

using lmdb::Transaction;

constexpr std::string_view store_format_version = "1";
constexpr std::size_t expiry_size = sizeof(std::uint64_t);

std::string bytes_of_expiry(std::uint64_t expiry) {
  expiry = htobe64(expiry);
  return {reinterpret_cast<const char*>(&expiry), expiry_size};
}

std::uint64_t expiry_at(std::string_view bytes) {
  std::uint64_t expiry = 0;
  bytes.copy(reinterpret_cast<char*>(&expiry), expiry_size);
  return be64toh(expiry);
}

struct Record {
  explicit Record(std::string_view entry) : expiry(expiry_at(entry)), value(entry.substr(expiry_size)) {}

  [[nodiscard]] bool has_expired() const { return expiry != 0 && expiry <= milliseconds_since_1970(); }

  std::uint64_t expiry;
  std::string_view value;
};

std::optional<Record> find_record(const Transaction& transaction, const std::string& key) {
  const auto entry = transaction.get('k' + key);
  return entry ? std::optional(Record(*entry)) : std::nullopt;
}

Packet answer_read(const Transaction& transaction, const Packet& read) {
  Packet answer;
  if (read.op == Op::get) {
    if (const auto record = find_record(transaction, read.key); record && !record->has_expired()) answer.value = record->value;
    return answer;
  }
  const auto prefix = 'k' + read.key;
  auto& keys = answer.value.emplace();
  transaction.scan(prefix, [&](std::string_view key, std::string_view entry) {
    if (!key.starts_with(prefix)) return false;
    if (!Record(entry).has_expired()) keys.append(key.substr(1)).push_back('\0');
    return true;
  });
  if (keys.size() > 4 * largest_stored_value)
    return packet_of(Error(std::errc::message_size, "list", to_json(read.key), "its keys take over 256 MiB; give a longer prefix"));
  return answer;
}

/// One write to one key. What it refuses is an answer; what it throws spoils the whole transaction.
class Change {
 public:
  Change(Transaction& transaction, const Packet& request, std::uint64_t max_size)
      : transaction_(&transaction), request_(&request), max_size_(max_size), old_(find_record(transaction, request.key)) {
    if (old_ && !old_->has_expired()) current_ = old_->value;
  }

  Packet make() {
    const auto& request = *request_;
    const auto expiry = request.ttl < 0 ? 0 : milliseconds_since_1970() + static_cast<std::uint64_t>(request.ttl);
    switch (request.op) {
      case Op::set: return replace(request.value, expiry, 0);
      case Op::del: return replace(std::nullopt, 0, current_ ? 1 : 0);
      case Op::expire: return current_ ? replace(std::string(*current_), expiry, 1) : Packet();
      case Op::incr: return add(request.number, current_ ? old_->expiry : expiry);
      default: return current_ == request.expected ? replace(request.value, expiry, 1) : Packet{.value = std::optional<std::string>(current_)};
    }
  }

 private:
  Packet add(double step, std::uint64_t expiry) {
    const auto count = stored_count(current_.value_or("0"));
    const double sum = static_cast<double>(count.value_or(0)) + step;
    if (!count || std::abs(sum) > largest_count) return packet_of(not_a_counter(request_->key));
    return replace(std::to_string(static_cast<std::int64_t>(sum)), expiry, sum);
  }

  Packet replace(std::optional<std::string_view> value, std::uint64_t expiry, double answer) {
    const auto& key = request_->key;
    const bool grows = value && (!old_ || value->size() > old_->value.size());
    if (grows && transaction_->used_bytes() + value->size() > max_size_) {
      return packet_of(Error(std::errc::no_space_on_device, "set", to_json(key),
                             fmt::format("the store has reached its limit of {} MiB", static_cast<double>(max_size_) / 0x1p20)));
    }
    const auto old_expiry = old_ ? old_->expiry : 0;
    const auto new_expiry = value ? expiry : 0;
    if (old_expiry != new_expiry && old_expiry != 0) transaction_->erase('e' + bytes_of_expiry(old_expiry) + key);
    if (old_expiry != new_expiry && new_expiry != 0) transaction_->put('e' + bytes_of_expiry(new_expiry) + key, "");
    if (value) transaction_->put('k' + key, bytes_of_expiry(expiry), *value);
    if (!value && old_) transaction_->erase('k' + key);
    return {.number = answer};
  }

  Transaction* transaction_;
  const Packet* request_;
  std::uint64_t max_size_;
  std::optional<Record> old_;
  /// Its value, unless it has expired.
  std::optional<std::string_view> current_;
};

/// The index's first entry, or nothing.
std::optional<std::string> soonest_to_expire(const Transaction& transaction) {
  std::optional<std::string> found;
  transaction.scan("e", [&](std::string_view key, std::string_view) {
    if (key.starts_with('e')) found = key;
    return false;
  });
  return found;
}

void reclaim(Transaction& transaction, std::size_t most) {
  for (const auto now = milliseconds_since_1970(); most > 0; --most) {
    const auto entry = soonest_to_expire(transaction);
    if (!entry || expiry_at(entry->substr(1, expiry_size)) > now) return;
    transaction.erase(*entry);
    transaction.erase('k' + entry->substr(1 + expiry_size));
  }
}

}  // namespace

std::uint64_t milliseconds_since_1970() noexcept {
  return static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1));
}

void claim_format(const lmdb::Environment& environment) {
  Transaction transaction(environment, Transaction::Mode::write);
  const auto version = transaction.get("v");
  if (version == store_format_version) return;
  if (version) {
    throw Error(std::errc::not_supported, "use the store in", environment.folder().native(),
                fmt::format("its format is version {}, from a newer Brood", *version));
  }
  transaction.put("v", store_format_version);
  transaction.commit();
}

RecordReader::RecordReader(std::shared_ptr<const lmdb::Environment> environment)
    : environment_(std::move(environment)), transaction_(*environment_, Transaction::Mode::read) {
  transaction_.pause();
}

Packet RecordReader::answer(const Packet& read) {
  transaction_.resume();
  const ScopeExit let_go([this] { transaction_.pause(); });
  auto answer = answer_read(transaction_, read);
  throw_if_error(answer);
  return answer;
}

Committed commit_requests(const lmdb::Environment& environment, const std::vector<Packet>& requests) {
  // Enough to keep up with any rate of writes, and few enough to delay none for long.
  constexpr std::size_t reclaimed_at_once = 1000;
  Transaction transaction(environment, Transaction::Mode::write);
  reclaim(transaction, reclaimed_at_once + requests.size());
  Committed committed;
  committed.answers.reserve(requests.size());
  for (const auto& request : requests)
    committed.answers.push_back(request.is_read() ? answer_read(transaction, request) : Change(transaction, request, environment.max_size()).make());
  if (const auto entry = soonest_to_expire(transaction)) committed.next_expiry = expiry_at(entry->substr(1));
  transaction.commit();
  return committed;
}

}  // namespace brood::detail
