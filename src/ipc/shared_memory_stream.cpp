#include "ipc/shared_memory_stream.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scope_exit.hpp"
#include "core/loop.hpp"
#include "io/pairs.hpp"
#include "io/polled_device.hpp"
#include "ipc/ring.hpp"

namespace brood::detail {
namespace {

using Rings = std::array<Ring, 2>;

struct Unmap {
  void operator()(Rings* rings) const noexcept { munmap(rings, sizeof(Rings)); }
};

std::unique_ptr<Rings, Unmap> map_rings(const Fd& memory) {
  // Memory that could shrink would turn a read into SIGBUS.
  struct stat status{};
  const int seals = fcntl(memory.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || fstat(memory.get(), &status) != 0 ||
      status.st_size != sizeof(Rings)) {
    throw Error(std::errc::protocol_error, "map", "a channel's shared memory");
  }
  void* address = mmap(nullptr, sizeof(Rings), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (address == MAP_FAILED) throw last_error("map", "a channel's shared memory");
  return std::unique_ptr<Rings, Unmap>(static_cast<Rings*>(address));
}

class SharedMemoryDevice final : public Device, public MemorySource {
 public:
  SharedMemoryDevice(std::unique_ptr<PolledDevice> bell, const Fd& memory, std::size_t side)
      : rings_(map_rings(memory)), writer_((*rings_)[side]), reader_((*rings_)[1 - side]), bell_(std::move(bell)) {
    bell_->accept_descriptors();
    update_reference();
    listening_ = listen_for_bell();
  }

  std::optional<std::size_t> read(std::span<char> buffer) override {
    if (closed_) return 0;
    const auto count = reader_.read(buffer);
    if (count == 0) return peer_ended_ ? std::optional<std::size_t>(0) : std::nullopt;
    if (claim_sleeper(reader_.ring().writer_sleeps)) ring_bell();
    --reads_left_;
    return count;
  }

  std::optional<std::size_t> write(std::string_view bytes, int attached) override {
    if (peer_ended_) throw Error(std::errc::broken_pipe, "write to", "a channel");
    // The descriptor goes first, so that it is there when the reader reaches its message.
    if (attached >= 0 && (!writer_.has_room() || !bell_->write("!", attached))) return std::nullopt;
    const auto count = writer_.write(bytes);
    if (count == 0) return std::nullopt;
    if (claim_sleeper(writer_.ring().reader_sleeps)) ring_bell();
    return count;
  }

  Task<> readable() override {
    reads_left_ = reads_per_turn;
    return wait(readers_);
  }
  Task<> writable() override { return wait(writers_); }
  [[nodiscard]] bool worth_reading() const noexcept override { return reads_left_ > 0; }

  // The bell must go on ringing for room in the other direction only until the peer has read our end.
  void end_writing() noexcept override { bell_->end_writing(); }

  Fd close() noexcept override {
    closed_ = peer_ended_ = true;
    listening_.cancel();
    news_.notify_all();
    bell_->close();
    return {};
  }

  void set_referenced(bool referenced) noexcept override {
    referenced_ = referenced;
    update_reference();
  }
  [[nodiscard]] int fd() const noexcept override { return bell_->fd(); }

  Fd take_descriptor() override {
    Fd descriptor = bell_->take_descriptor();
    while (!descriptor && hear_bell()) descriptor = bell_->take_descriptor();
    return descriptor;
  }

  bool check() noexcept override {
    const bool news = (readers_ > 0 && reader_.has_bytes()) || (writers_ > 0 && writer_.has_room());
    if (news) news_.notify_all();
    return news;
  }

  void ask_for_bell() noexcept override {
    if (readers_ > 0) reader_.ring().reader_sleeps.store(true);
    if (writers_ > 0) writer_.ring().writer_sleeps.store(true);
  }

 private:
  static constexpr int reads_per_turn = 4;

  Task<> wait(int& waiters) {
    if (peer_ended_) co_return;
    ++waiters;
    update_reference();
    const ScopeExit leave([&] {
      --waiters;
      update_reference();
    });
    Loop::current().watch_memory(*this);
    co_await news_;
  }

  void update_reference() noexcept { bell_->set_referenced((referenced_ && readers_ > 0) || writers_ > 0); }

  void ring_bell() noexcept {
    try {
      bell_->write("!", -1);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the peer has left, and `hear_bell` will notice.
    }
  }

  /// False if it has not rung.
  bool hear_bell() {
    std::array<char, 64> rings{};
    std::optional<std::size_t> count = 0;
    try {
      count = bell_->read(rings);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a reset is an end like any other.
    }
    if (count == 0U) peer_ended_ = true;
    news_.notify_all();
    return count > 0U;
  }

  Task<> listen_for_bell() {
    while (!peer_ended_) {
      co_await bell_->readable();
      hear_bell();
    }
  }

  std::unique_ptr<Rings, Unmap> rings_;
  RingWriter writer_;
  RingReader reader_;
  std::unique_ptr<PolledDevice> bell_;
  Condition news_;
  int readers_ = 0;
  int writers_ = 0;
  int reads_left_ = reads_per_turn;
  bool referenced_ = true;
  bool peer_ended_ = false;
  bool closed_ = false;
  Task<> listening_;
};

}  // namespace

// The invitation is the peer's end of the bell, and the memory waits for it inside.
SharedMemoryOffer create_shared_memory_stream() {
  const Fd memory(memfd_create("brood-channel", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!memory || ftruncate(memory.get(), sizeof(Rings)) != 0 ||
      fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    throw last_error("create", "a channel's shared memory");
  }
  auto [ours, theirs] = open_socket_pair();
  auto bell = std::make_unique<PolledDevice>(std::move(ours), true);
  bell->write("!", memory.get());
  return {Stream(std::make_shared<SharedMemoryDevice>(std::move(bell), memory, 0)), std::move(theirs)};
}

Stream join_shared_memory_stream(Fd invitation) {
  auto bell = std::make_unique<PolledDevice>(std::move(invitation), true);
  bell->accept_descriptors();
  char first = 0;
  bell->read({&first, 1});
  const Fd memory = bell->take_descriptor();
  return Stream(std::make_shared<SharedMemoryDevice>(std::move(bell), memory, 1));
}

}  // namespace brood::detail
