#include <fmt/core.h>

#include <map>
#include <mutex>
#include <vector>

#include <brood/base/error.hpp>
#include <brood/thread/broadcast_channel.hpp>

namespace brood::detail {

struct Subscriber::Group {
  Group(std::string_view group_name, const std::type_info& message_type) : name(group_name), type(&message_type) {}

  std::string name;
  const std::type_info* type;
  /// Also makes the senders take turns, since an inlet has room for one at a time.
  std::mutex mutex;
  std::vector<const Subscriber*> members;
};

namespace {

/// A channel that only posts would otherwise keep every message of the others.
constexpr std::uint64_t most_before_receiving = 1 << 20;

template <class Group>
struct Directory {
  static Directory& instance() {
    static auto* const directory = new Directory;  // Outlives every thread.
    return *directory;
  }

  std::mutex mutex;
  std::map<std::string, std::shared_ptr<Group>> groups;
};

}  // namespace

Subscriber::Subscriber(std::string name, const std::type_info& type, AnyPort inlet) : inlet_(std::move(inlet)) {
  auto& directory = Directory<Group>::instance();
  const std::scoped_lock listing(directory.mutex);
  auto fresh = std::make_shared<Group>(name, type);
  group_ = directory.groups.try_emplace(std::move(name), std::move(fresh)).first->second;
  if (*group_->type != type)
    throw Error(std::errc::invalid_argument, "open", "the broadcast channel " + group_->name,
                "it is in use for another type");
  const std::scoped_lock lock(group_->mutex);
  group_->members.push_back(this);
}

Subscriber::~Subscriber() {
  auto& directory = Directory<Group>::instance();
  const std::scoped_lock listing(directory.mutex);
  const std::scoped_lock lock(group_->mutex);
  std::erase(group_->members, this);
  if (group_->members.empty()) directory.groups.erase(group_->name);
}

void Subscriber::on_first_receive() const {
  const std::scoped_lock lock(group_->mutex);
  receives_ = true;
  if (sent_before_receiving_ <= most_before_receiving) return;
  throw Error(std::errc::no_buffer_space, "receive from", "the broadcast channel " + group_->name,
              fmt::format("{} messages came before its first receive, and only the first {} were kept",
                          sent_before_receiving_, most_before_receiving));
}

bool Subscriber::post_to_others(const Function<bool(const AnyPort&)>& post) const {
  const std::scoped_lock lock(group_->mutex);
  bool room = true;
  for (const Subscriber* member : group_->members) {
    const bool receives_now = member->receives_;
    if (member == this || (!receives_now && ++member->sent_before_receiving_ > most_before_receiving)) continue;
    room = (post(member->inlet_) || !receives_now) && room;
  }
  return room;
}

Task<> Subscriber::drained() const {
  std::vector<AnyPort> inlets;
  {
    const std::scoped_lock lock(group_->mutex);
    for (const Subscriber* member : group_->members) {
      if (member != this && member->receives_) inlets.push_back(member->inlet_);
    }
  }
  for (const auto& inlet : inlets) {
    try {
      co_await inlet.drained();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): one that has closed holds nobody up.
    }
  }
}

}  // namespace brood::detail
