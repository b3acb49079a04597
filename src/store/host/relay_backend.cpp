#include "store/host/relay_backend.hpp"

#include "base/scope_exit.hpp"
#include "store/host/host_client.hpp"

namespace brood::detail {

RelayBackend::RelayBackend(StoreConfig relayed, const std::atomic<bool>& is_other_gone,
                           Function<std::shared_ptr<Backend>()> make_own)
    : is_other_gone_(&is_other_gone),
      make_own_(std::move(make_own)),
      target_(std::make_shared<HostClient>(std::move(relayed), false)) {}

Task<Packet> RelayBackend::execute(Packet request) {
  if (request.op == Op::unsubscribe) {
    ears_.erase(request.key);
    return []() -> Task<Packet> { co_return Packet(); }();
  }
  return is_target_own_ && unplaced_.empty() ? pass_to_target(std::move(request)) : relay(std::move(request));
}

Task<Packet> RelayBackend::pass_to_target(Packet request) {
  if (request.op == Op::subscribe) listen_to(request.key);
  return target_->perform(std::move(request));
}

void RelayBackend::listen_to(const std::string& topic) {
  ears_.try_emplace(topic, *target_, topic, [this](const Packet& news) { deliver(news); });
}

Task<Packet> RelayBackend::relay(Packet request) {
  Task<Packet> answer;
  {
    const auto number = *unplaced_.insert(++last_request_).first;
    const ScopeExit on_placed([&] {
      unplaced_.erase(number);
      placed_.notify_all();
    });
    try {
      const auto other = target_;
      if (!is_target_own_) co_return co_await pass_to_target(request);
    } catch (const Error& error) {
      if (error.code() != std::errc::not_connected) throw;
    }
    while (*unplaced_.begin() != number) co_await placed_;
    if (!is_target_own_) co_await open_own();
    answer = pass_to_target(std::move(request));
  }
  co_return co_await answer;
}

Task<> RelayBackend::open_own() {
  // Its socket may only have been swept, and a store has one writer.
  const auto limit = Clock::now() + std::chrono::seconds(60);
  while (!*is_other_gone_) {
    if (Clock::now() > limit) throw Error(std::errc::timed_out, "reach", "the store", "its host does not answer");
    co_await sleep(std::chrono::milliseconds(1));
  }
  target_ = make_own_();
  is_target_own_ = true;
  const auto old_ears = std::exchange(ears_, {});
  for (const auto& [topic, ear] : old_ears) listen_to(topic);
}

}  // namespace brood::detail
