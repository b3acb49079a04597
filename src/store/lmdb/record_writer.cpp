#include "store/lmdb/record_writer.hpp"

#include <fmt/core.h>

#include <cmath>

#include <brood/value/json.hpp>

#include "store/lmdb/merge.hpp"
#include "store/lmdb/record_reader.hpp"
#include "store/lmdb/restore.hpp"
#include "store/stored_value.hpp"

namespace brood::detail {
namespace {

/// A merge may rewrite every page, so a larger one costs less for each key. It bounds memory, and the time to recover.
constexpr std::uint64_t full_generation = std::uint64_t{64} << 20;
static_assert(full_generation + 2 * largest_stored_value < segment_span);

/// The store as the requests of one group see it, each after those before it.
class GroupView {
 public:
  GroupView(JournalWriter& writer, const lmdb::Environment& environment)
      : writer_(&writer),
        journal_(writer.journal()),
        unmerged_at_start_(writer.unmerged_size()),
        transaction_(environment, lmdb::Transaction::Mode::read),
        used_(transaction_.used_bytes()),
        max_size_(environment.max_size()) {}

  /// Nothing if it must wait: a list until the group has been flushed, and a write that may not fit until all has
  /// been merged. What it refuses is an answer; what it throws spoils the whole group.
  std::optional<Packet> answer(const Packet& request) {
    const auto expiry = request.ttl < 0 ? 0 : milliseconds_since_1970() + static_cast<std::uint64_t>(request.ttl);
    if (request.op == Op::set) return replace(request, {request.value, expiry}, 0);
    if (request.op == Op::list)
      return writer_->has_unflushed() ? std::nullopt : std::optional(answer_list(journal_, transaction_, request));

    const auto found = find(request.key);
    const auto old = found.is_live() ? found : Record{.expiry = expiry};
    switch (request.op) {
      case Op::del: return old.value ? replace(request, {}, 1) : Packet();
      case Op::expire: return old.value ? replace(request, {std::string(*old.value), expiry}, 1) : Packet();
      case Op::incr: return add(request, old);
      case Op::swap:
        return is_same_stored(old.value, request.expected) ? replace(request, {request.value, expiry}, 1) : Packet();
      default: return answer_about(old, request.op);
    }
  }

 private:
  [[nodiscard]] Record find(std::string_view key) const {
    auto changed = writer_->find_unflushed(key);
    if (!changed) changed = journal_.find(key);
    return changed ? *changed : find_record(transaction_, key);
  }

  std::optional<Packet> add(const Packet& request, const Record& old) {
    const auto count = stored_count(old.value.value_or("0"));
    const double sum = static_cast<double>(count.value_or(0)) + request.number;
    if (!count || std::abs(sum) > largest_count) return packet_of(not_a_counter(request.key));
    return replace(request, {std::to_string(static_cast<std::int64_t>(sum)), old.expiry}, sum);
  }

  std::optional<Packet> replace(const Packet& request, const Record& record, double answer) {
    const auto& key = request.key;
    const bool is_limited = !is_internal_key(key) || (request.op == Op::set && request.number != 0);
    const auto unmerged = std::max(unmerged_at_start_, writer_->unmerged_size());
    if (is_limited && record.value && used_ + unmerged + record.value->size() > max_size_) {
      const auto old = find(key).value;
      const bool grows = !old || record.value->size() > old->size();
      if (grows && unmerged > 0) return std::nullopt;
      if (grows) {
        return packet_of(
            Error(std::errc::no_space_on_device, "set", to_json(key),
                  fmt::format("the store has reached its limit of {} MiB", static_cast<double>(max_size_) / 0x1p20)));
      }
    }
    writer_->add(key, record);
    return Packet{.number = answer};
  }

  JournalWriter* writer_;
  JournalView journal_;
  /// What `used_` may lack, even if it has been merged since.
  std::uint64_t unmerged_at_start_;
  lmdb::Transaction transaction_;
  std::uint64_t used_;
  std::uint64_t max_size_;
};

}  // namespace

RecordWriter::RecordWriter(std::shared_ptr<const lmdb::Environment> environment, bool is_durable)
    : environment_(std::move(environment)), is_durable_(is_durable) {
  mark_as_written_to(*environment_);
  environment_->forget_dead_readers();
  journal_ = std::make_unique<JournalWriter>(environment_->folder(), prepare_database(*environment_), is_durable);
}

RecordWriter::~RecordWriter() {
  try {
    is_misplaced() ? put_back() : merge_all();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next host finds it in the journal.
  }
}

bool RecordWriter::is_misplaced() const noexcept {
  return is_durable_ && !(environment_->is_in_place() && journal_->journal().is_in_place());
}

void RecordWriter::put_back() {
  merge_all();
  auto restored = restore(*environment_);
  mark_as_written_to(*restored);
  journal_ = std::make_unique<JournalWriter>(restored->folder(), prepare_database(*restored), true);
  environment_ = std::move(restored);
}

Written RecordWriter::write(std::span<const Packet> requests) noexcept {
  try {
    if (is_misplaced()) put_back();
    Written written;
    if (!requests.empty()) {
      if (journal_->generation_size() >= full_generation) begin_generation();
      answer_some(requests, written.answers);
      if (written.answers.empty()) merge_all();
    }
    journal_->flush();
    merge_if_due(requests.empty());
    return written;
  } catch (...) {
    journal_->discard_unflushed();
    return {.error = std::current_exception()};
  }
}

void RecordWriter::answer_some(std::span<const Packet> requests, std::vector<Packet>& answers) {
  GroupView view(*journal_, *environment_);
  answers.reserve(requests.size());
  const auto size_before = journal_->generation_size();
  std::size_t answered_bytes = 0;
  for (const auto& request : requests) {
    auto answer = view.answer(request);
    if (!answer) break;
    answered_bytes += answer->value ? answer->value->size() : 0;
    answers.push_back(std::move(*answer));
    if (answered_bytes + journal_->generation_size() - size_before > largest_backlog) break;
  }
}

/// Waits for the generation before to be merged, so that writes go no faster than merges.
void RecordWriter::begin_generation() {
  if (merging_.valid()) std::exchange(merging_, {}).wait();
  const auto& index = journal_->journal().index();
  if (index.oldest < index.newest) merge(journal_->journal(), *environment_);  // That has failed, or never began.
  journal_->begin_generation();
  generation_began_ = Clock::now();
  next_retry_ = {};
}

void RecordWriter::merge_all() {
  if (merging_.valid()) std::exchange(merging_, {}).wait();
  next_expiry_ = 1;
  if (journal_->unmerged_size() == 0) return;
  begin_generation();
  next_expiry_ = merge(journal_->journal(), *environment_);
}

void RecordWriter::merge_if_due(bool is_idle) noexcept {
  constexpr auto longest_generation = std::chrono::seconds(10);
  const bool is_lull = std::exchange(was_idle_, is_idle) && is_idle;
  try {
    if (merging_.valid() && merging_.wait_for(Duration()) == std::future_status::timeout) return;
    if (merging_.valid()) next_expiry_ = merging_.get();
    const auto now = Clock::now();
    const auto& index = journal_->journal().index();
    const auto size = journal_->generation_size();
    if (size == 0) generation_began_ = now;
    const bool is_ripe =
        size >= full_generation || (size > 0 && is_lull) || now - generation_began_ > longest_generation;
    if (is_ripe && index.oldest == index.newest) begin_generation();
    const bool has_work =
        index.oldest < index.newest || (next_expiry_ != 0 && next_expiry_ <= milliseconds_since_1970());
    if (!has_work || now < next_retry_) return;
    next_retry_ = now + std::chrono::milliseconds(500);
    merging_ = std::async(merge, std::cref(journal_->journal()), std::cref(*environment_));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it is tried again, and told to who needs it.
  }
}

}  // namespace brood::detail
