// iceoryx BYTES block|poll: the twin of `echo bytes 1`. It needs iox-roudi to be running.
#include <iceoryx_posh/popo/untyped_publisher.hpp>
#include <iceoryx_posh/popo/untyped_subscriber.hpp>
#include <iceoryx_posh/popo/wait_set.hpp>
#include <iceoryx_posh/runtime/posh_runtime.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "../../meter.hpp"

namespace {

bool polls = false;

class Endpoint {
 public:
  Endpoint(const iox::capro::IdString_t& own, const iox::capro::IdString_t& other)
      : out_({"bench", "echo", own}, with_history()), in_({"bench", "echo", other}, wanting_history()) {
    if (!polls && waiting_.attachState(in_, iox::popo::SubscriberState::HAS_DATA).has_error()) std::abort();
  }

  void send(std::string_view bytes) {
    void* chunk = out_.loan(static_cast<std::uint32_t>(bytes.size())).value();
    bytes.copy(static_cast<char*>(chunk), bytes.size());
    out_.publish(chunk);
  }

  /// `use` sees the bytes where they are.
  template <class Use>
  void receive(const Use& use) {
    while (!in_.hasData()) {
      if (!polls) waiting_.wait();
    }
    const void* chunk = in_.take().value();
    use(std::string_view(static_cast<const char*>(chunk),
                         iox::mepoo::ChunkHeader::fromUserPayload(chunk)->userPayloadSize()));
    in_.release(chunk);
  }

 private:
  // So that the first message reaches a side that subscribes after it was sent.
  static iox::popo::PublisherOptions with_history() {
    iox::popo::PublisherOptions options;
    options.historyCapacity = 1;
    return options;
  }
  static iox::popo::SubscriberOptions wanting_history() {
    iox::popo::SubscriberOptions options;
    options.historyRequest = 1;
    return options;
  }

  iox::popo::UntypedPublisher out_;
  iox::popo::UntypedSubscriber in_;
  iox::popo::WaitSet<> waiting_;
};

/// Until a message of one byte comes.
void echo() {
  iox::runtime::PoshRuntime::initRuntime("bench-child");
  Endpoint parent("back", "there");
  for (bool is_last = false; !is_last;) {
    parent.receive([&](std::string_view bytes) {
      parent.send(bytes);
      is_last = bytes.size() == 1;
    });
  }
}

void measure(const std::string& payload) {
  iox::runtime::PoshRuntime::initRuntime("bench-parent");
  Endpoint child("there", "back");
  const auto round_trip = [&] {
    child.send(payload);
    child.receive([&](std::string_view bytes) {
      if (bytes.size() != payload.size()) std::abort();
    });
  };
  round_trip();
  Meter meter;
  for (; meter.is_running(); meter.count()) round_trip();
  meter.print_rate();
  child.send("-");
  wait(nullptr);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  polls = std::string(argv[2]) == "poll";
  fork() == 0 ? echo() : measure(std::string(std::stoul(argv[1]), 'x'));
}
