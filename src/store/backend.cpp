#include "store/backend.hpp"

#include <fmt/core.h>

#include <brood/core/join.hpp>

namespace brood::detail {

Backend::Ear::Ear(Backend& backend, const std::string& topic, Callback<Packet> hear)
    : backend_(backend.weak_from_this()),
      topic_(topic),
      subscription_(backend.topics_[topic].subscribe(std::move(hear))) {}

Backend::Ear::~Ear() {
  subscription_ = {};
  if (const auto backend = backend_.lock()) backend->forget_if_unheard(topic_);
}

void Backend::forget_if_unheard(const std::string& topic) noexcept {
  if (topics_.at(topic).has_listeners()) return;
  topics_.erase(topic);
  if (topics_.empty()) resubscribing_.cancel();
  const auto leaving = ignoring_failure(execute({.op = Op::unsubscribe, .key = topic}));  // Sent, and not waited for.
}

void Backend::deliver(const Packet& news) const {
  if (const auto topic = topics_.find(news.key); topic != topics_.end()) topic->second.emit(news);
}

void Backend::on_subscriptions_lost() {
  if (!topics_.empty()) resubscribing_ = resubscribe();
}

Task<> Backend::resubscribe() {
  for (bool is_done = false, has_warned = false; !is_done;) {
    std::vector<Task<Packet>> calls;
    calls.reserve(topics_.size());
    for (const auto& [topic, event] : topics_) calls.push_back(execute({.op = Op::subscribe, .key = topic}));
    try {
      co_await all(std::move(calls));
      is_done = true;
    } catch (const Error& error) {
      if (error.code() == std::errc::permission_denied && !std::exchange(has_warned, true))
        fmt::print(stderr, "brood: the bus cannot subscribe again: {}\n", error.what());
    }
    if (!is_done) co_await sleep(std::chrono::milliseconds(200));
  }
  for (const auto& [topic, event] : topics_) event.emit({.op = Op::gap, .key = topic});
}

}  // namespace brood::detail
