#include "cluster/link/member.hpp"

#include "base/scope_exit.hpp"

namespace brood::detail {

Task<std::optional<Message>> ClusterMember::answer_to_next() {
  const auto answer = answers_.emplace(next_seq_, std::nullopt).first;
  const ScopeExit forget([&] { answers_.erase(answer); });
  while (!answer->second && channel().connected()) co_await answered_;
  co_return std::move(answer->second);
}

bool ClusterMember::take_answer(const Message& message) {
  const Value& seq = message.value["ack"];
  if (!seq.is<double>()) return false;
  if (const auto answer = answers_.find(seq.get<double>()); answer != answers_.end()) answer->second = message;
  answered_.notify_all();
  return true;
}

}  // namespace brood::detail
