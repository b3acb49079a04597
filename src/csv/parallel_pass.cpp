#include "csv/parallel_pass.hpp"

#include <algorithm>
#include <thread>

#include "base/signal_block.hpp"
#include "csv/quotes.hpp"

namespace brood::detail {

ParallelPass::ParallelPass(Plan plan)
    : plan_(std::move(plan)),
      first_offset_(plan_.file->file().position()),
      joiner_(plan_.scanner, plan_.file->text().name(), plan_.lines_before),
      select_joined_(plan_.selector->into(joined_)) {
  if (!plan_.file->is_seekable()) return;
  const auto size = std::max<std::uint64_t>(plan_.file->file().size() - first_offset_, 1);
  plan_.chunk_size = std::min(plan_.chunk_size, size);
  plan_.threads = static_cast<unsigned>(std::min<std::uint64_t>(plan_.threads, size / plan_.chunk_size));
}

void ParallelPass::run(const Consumer& consume) {
  consume_ = &consume;
  std::vector<Chunks> chunks(plan_.threads);
  {
    std::vector<std::jthread> helpers;
    for (auto& own : std::span(chunks).subspan(1)) {
      const SignalBlock left_to_the_caller;
      helpers.emplace_back([this, &own] { work(own); });
    }
    work(chunks.front());
  }
  if (failure_) std::rethrow_exception(failure_);
  if (const std::scoped_lock lock(mutex_); stopped_) return;
  joiner_.finish(plan_.line_ending, select_joined_);
  deliver_joined();
}

void ParallelPass::stop() noexcept {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  chunk_freed_.notify_all();
  plan_.file->file().interrupt();
}

void ParallelPass::work(Chunks& chunks) noexcept {
  try {
    auto scanner = plan_.scanner;
    for (auto* chunk = free_chunk(chunks); chunk != nullptr && read(*chunk); chunk = free_chunk(chunks)) {
      chunk->selection.clear();
      chunk->start = guess_record_start(chunk->text, scanner.dialect());
      if (chunk->start)
        chunk->scanned =
            scanner.scan(without_last_cr(chunk->text.substr(*chunk->start)), plan_.selector->into(chunk->selection));
      hand_in(*chunk);
    }
  } catch (...) {
    if (const std::scoped_lock lock(mutex_); !std::exchange(stopped_, true)) failure_ = std::current_exception();
    stop();
  }
}

// The first that is free, as the likeliest to be in this core's cache.
ParallelPass::Chunk* ParallelPass::free_chunk(Chunks& chunks) {
  std::unique_lock lock(mutex_);
  chunk_freed_.wait(lock, [&] { return stopped_ || !std::ranges::all_of(chunks, &Chunk::in_use); });
  if (stopped_) return nullptr;
  auto& chunk = *std::ranges::find(chunks, false, &Chunk::in_use);
  chunk.in_use = true;
  return &chunk;
}

bool ParallelPass::read(Chunk& chunk) {
  // Some processors copy at half speed to an address that is just past the source's, within a page.
  constexpr std::size_t page = 4096;
  chunk.buffer.resize(plan_.chunk_size + page);
  const auto room =
      std::span(chunk.buffer)
          .subspan((first_offset_ - reinterpret_cast<std::uintptr_t>(chunk.buffer.data())) % page, plan_.chunk_size);
  std::unique_lock lock(reading_);
  if (at_end_) return false;
  chunk.number = chunks_read_++;
  if (!plan_.file->is_seekable()) {
    at_end_ = true;  // Also if the read fails.
    chunk.text = {room.data(), plan_.file->text().read(room)};
    at_end_ = chunk.text.empty();
    return !at_end_;
  }
  auto& file = plan_.file->file();
  const auto offset = first_offset_ + chunk.number * plan_.chunk_size;
  chunk.text = {room.data(), std::min<std::uint64_t>(plan_.chunk_size, file.size() - offset)};
  at_end_ = offset + chunk.text.size() == file.size();
  lock.unlock();
  file.read_at(offset, room.first(chunk.text.size()));
  return true;
}

// Whoever brings the chunk that is next also joins those that wait behind it, so no thread waits for its turn.
void ParallelPass::hand_in(Chunk& chunk) {
  std::unique_lock lock(mutex_);
  waiting_.emplace(chunk.number, &chunk);
  while (!stopped_) {
    const auto next = waiting_.extract(chunks_joined_);
    if (!next) return;
    lock.unlock();
    if (!join(*next.mapped())) stop();
    lock.lock();
    next.mapped()->in_use = false;
    ++chunks_joined_;
    chunk_freed_.notify_all();
  }
}

bool ParallelPass::join(const Chunk& chunk) {
  const auto head = chunk.text.substr(0, chunk.start.value_or(0));
  const auto rest = chunk.text.substr(head.size());
  const bool guessed_right = chunk.start && joiner_.feed(head, select_joined_, true) && !chunk.scanned.unclosed_quote;
  if (!guessed_right) {
    joiner_.feed(rest, select_joined_);
    return deliver_joined();
  }
  joiner_.skip(chunk.scanned, rest.substr(chunk.scanned.size));
  return deliver_joined() && (*consume_)(chunk.selection);
}

bool ParallelPass::deliver_joined() {
  const bool go_on = (*consume_)(joined_);
  joined_.clear();
  return go_on;
}

}  // namespace brood::detail
