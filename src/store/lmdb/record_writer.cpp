#include "store/lmdb/record_writer.hpp"

#include <fmt/core.h>

#include <cmath>

#include <brood/value/json.hpp>

#include "store/lmdb/restore.hpp"
#include "store/stored_value.hpp"

namespace brood::detail {
namespace {

using lmdb::Transaction;

/// One write to one key. What it refuses is an answer; what it throws spoils the whole transaction.
class Change {
 public:
  Change(const Transaction& transaction, Journal& journal, const Packet& request, std::uint64_t max_size)
      : transaction_(&transaction),
        journal_(&journal),
        request_(&request),
        max_size_(max_size),
        old_(find_record(transaction, request.key)) {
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
      default: return is_same_stored(current_, request.expected) ? replace(request.value, expiry, 1) : Packet();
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
      return packet_of(
          Error(std::errc::no_space_on_device, "set", to_json(key),
                fmt::format("the store has reached its limit of {} MiB", static_cast<double>(max_size_) / 0x1p20)));
    }
    const auto old_expiry = old_ ? old_->expiry : 0;
    const auto new_expiry = value ? expiry : 0;
    if (old_expiry != new_expiry && old_expiry != 0) journal_->erase('e' + bytes_of_expiry(old_expiry) + key);
    if (old_expiry != new_expiry && new_expiry != 0) journal_->put('e' + bytes_of_expiry(new_expiry) + key, "");
    if (value) journal_->put('k' + key, bytes_of_expiry(expiry), *value);
    if (!value && old_) journal_->erase('k' + key);
    return {.number = answer};
  }

  const Transaction* transaction_;
  Journal* journal_;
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

void reclaim(const Transaction& transaction, Journal& journal, std::size_t most) {
  for (const auto now = milliseconds_since_1970(); most > 0; --most) {
    const auto entry = soonest_to_expire(transaction);
    if (!entry || expiry_at(entry->substr(1, expiry_size)) > now) return;
    journal.erase(*entry);
    journal.erase('k' + entry->substr(1 + expiry_size));
  }
}

}  // namespace

RecordWriter::RecordWriter(std::shared_ptr<const lmdb::Environment> environment, bool is_durable)
    : environment_(std::move(environment)),
      is_durable_(is_durable),
      journal_(environment_->folder()),
      journaled_(environment_->folder()) {
  mark_as_written_to(*environment_);
  // A folder that was moved away from a running store, and has been moved back.
  if (journaled_.is_retired()) journaled_.clear();
}

RecordWriter::~RecordWriter() {
  if (transaction_ || is_misplaced()) write({});
}

bool RecordWriter::is_misplaced() const noexcept {
  return is_durable_ && !(environment_->is_in_place() && journal_.is_in_place() && journaled_.is_in_place());
}

void RecordWriter::put_back() {
  if (!transaction_) begin();
  commit();
  auto restored = restore(*environment_);
  mark_as_written_to(*restored);
  WriteMarks journaled(restored->folder());
  journal_.reopen();
  sync_folders(restored->folder());
  journaled_.retire();
  environment_ = std::move(restored);
  journaled_ = std::move(journaled);
}

void RecordWriter::commit() {
  transaction_->commit();
  transaction_.reset();
}

void RecordWriter::begin() {
  began_ = Clock::now();
  if (began_ - readers_checked_ > std::chrono::milliseconds(200)) {
    environment_->forget_dead_readers();
    readers_checked_ = began_;
  }
  const auto version = transaction_.emplace(*environment_, Transaction::Mode::write).get("v");
  if (version && version != store_format_version) {
    throw Error(std::errc::not_supported, "use the store in", environment_->folder().native(),
                fmt::format("its format is version {}, from a newer Brood", *version));
  }
  journal_.replay(*transaction_);
  if (!version) journal_.put("v", store_format_version);
}

Written RecordWriter::write(const std::vector<Packet>& requests) noexcept {
  // Enough to keep up with any rate of writes, and few enough to delay none for long.
  constexpr std::size_t reclaimed_at_once = 1000;
  try {
    if (is_misplaced()) put_back();
    if (!transaction_) begin();
    reclaim(*transaction_, journal_, reclaimed_at_once + requests.size());
    Written written;
    written.answers.reserve(requests.size());
    for (const auto& request : requests) {
      written.answers.push_back(request.is_read()
                                    ? answer_read(*transaction_, request)
                                    : Change(*transaction_, journal_, request, environment_->max_size()).make());
    }
    if (const auto entry = soonest_to_expire(*transaction_)) written.next_expiry = expiry_at(entry->substr(1));
    make_durable(requests);
    written.is_uncommitted = transaction_.has_value();
    return written;
  } catch (...) {
    transaction_.reset();  // The next one finds in the journal all that was acknowledged.
    return {.error = std::current_exception()};
  }
}

void RecordWriter::make_durable(const std::vector<Packet>& requests) {
  constexpr std::size_t largest_small_group = 8;
  constexpr auto longest_transaction = std::chrono::milliseconds(100);
  const bool is_due =
      journal_.is_empty() ? requests.size() <= largest_small_group : Clock::now() - began_ > longest_transaction;
  if (!is_durable_ || requests.empty() || is_due || !journal_.append()) {
    commit();
    return;
  }
  for (const auto& request : requests) {
    if (request.is_write()) journaled_.note(request, transaction_->id());
  }
}

}  // namespace brood::detail
