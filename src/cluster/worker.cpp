#include <unistd.h>

#include <brood/cluster/worker.hpp>

#include "cluster/link/member.hpp"

namespace brood::cluster {

int Worker::id() const noexcept { return member_->id; }

pid_t Worker::pid() const { return member_->child() != nullptr ? member_->child()->pid() : getpid(); }

Channel& Worker::channel() const { return member_->channel(); }

void Worker::disconnect() const { member_->disconnect(); }

void Worker::kill(int signal) const {
  if (const auto* child = member_->child()) {
    child->kill(signal);
  } else {
    ::kill(getpid(), signal);
  }
}

bool Worker::is_dead() const { return member_->child() != nullptr && member_->child()->status(); }

bool Worker::exited_after_disconnect() const noexcept { return member_->exited_after_disconnect; }

const ChildProcess& Worker::process() const {
  if (member_->child() == nullptr)
    throw Error(std::errc::operation_not_permitted, "use", "a worker's process", "only its primary can");
  return *member_->child();
}

Worker::Events Worker::events() const {
  auto& own = member_->events;
  return {own.online, own.listening, channel().events().message, channel().events().disconnect,
          member_->child() != nullptr ? member_->child()->events().exit : own.exit};
}

}  // namespace brood::cluster
