
#include <filesystem>

#include <brood/cluster/cluster.hpp>
#include <brood/core/join.hpp>

#include "cluster/loop_cluster.hpp"
#include "cluster/own_command.hpp"
#include "cluster/preload.hpp"
#include "cluster/store_hook.hpp"
#include "core/loop.hpp"
#include "process/program_path.hpp"

namespace brood::cluster {
namespace {

using detail::own_arguments;
using detail::own_program;
using detail::WorkerLink;

/// The cluster of this loop.
class Cluster {
 public:
  static Cluster& current() {
    if (is_worker())
      throw Error(std::errc::operation_not_permitted, "manage", "a cluster",
                  "this process is a worker; check is_primary() first");
    return detail::Loop::current().local<Cluster>();
  }

  Cluster() {
    events.message.on_demand([this](bool listening) {
      for (auto& [id, entry] : workers)
        entry.forwarding = listening ? forward_messages(entry.link) : Event<Message>::Subscription();
    });
  }

  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster() { events.message.clear(); }  // While the workers, which that reaches, are still there.

  void change_settings(const Settings& changes) {
    const auto update = [&](auto... field) {
      ((changes.*field ? void(settings.*field = changes.*field) : void()), ...);
    };
    update(&Settings::exec, &Settings::args, &Settings::exec_path, &Settings::exec_argv, &Settings::cwd, &Settings::uid,
           &Settings::gid, &Settings::silent, &Settings::serialization, &Settings::scheduling_policy);
    primary.policy = *settings.scheduling_policy;
    is_set_up_ = true;
    next_tick([this, now = settings] { events.setup.emit(now); });
  }

  /// Only a supervised Node worker is drained, so only that needs the preload. Unless `from_disk`, this program
  /// stays this program even if its file has been replaced.
  std::shared_ptr<WorkerLink> fork(const Env& extra, std::optional<int> supervised_slot, bool from_disk = false) {
    if (!is_set_up_) change_settings({});
    detail::WorkerCommand command{.program = *settings.exec,
                                  .cwd = settings.cwd.value_or(""),
                                  .env = Env::current().merge(extra),
                                  .uid = settings.uid,
                                  .gid = settings.gid,
                                  .serialization = *settings.serialization};
    const auto path = std::filesystem::path(".") / *settings.exec;
    if (detail::is_native_program(command.cwd / path)) {
      command.program = *settings.exec == first_program_ && !from_disk ? own_program() : path.string();
    } else {
      command.program = *settings.exec_path;
      command.args = *settings.exec_argv;
      command.args.push_back(path);
      if (supervised_slot) detail::add_preload(command);
    }
    command.args.insert(command.args.end(), settings.args->begin(), settings.args->end());
    if (*settings.silent) command.stdio = Stdio::pipe;
    detail::host_store_for(command);
    const int slot = supervised_slot.value_or(lowest_free_slot());
    command.env.set("NODE_APP_INSTANCE", std::to_string(slot));
    auto link = primary.fork(command, slot);
    announce(link);
    return link;
  }

  struct Entry {
    std::shared_ptr<WorkerLink> link;
    Event<Message>::Subscription forwarding{};
  };

  Settings settings{.exec = own_program(),
                    .args = own_arguments(),
                    .exec_path = "node",
                    .exec_argv = std::vector<std::string>(),
                    .silent = false,
                    .serialization = Serialization::json,
                    .scheduling_policy = detail::policy_from_environment()};
  Events events;
  detail::Primary primary{*settings.scheduling_policy};
  std::map<int, Entry> workers;

 private:
  [[nodiscard]] int lowest_free_slot() const {
    int slot = 0;
    const auto fills_it = [&](const auto& entry) {
      return entry.second.link->slot == slot && entry.second.link->process.connected();
    };
    while (std::ranges::any_of(workers, fills_it)) ++slot;
    return slot;
  }

  // Only while someone listens, since a listener would take the messages from a worker's own `receive`.
  Event<Message>::Subscription forward_messages(const std::shared_ptr<WorkerLink>& link) {
    return link->process.events().message.subscribe(
        [this, id = link->id](const Message& message) { events.message.emit(worker_with(id), message); });
  }

  [[nodiscard]] Worker worker_with(int id) const { return Worker(workers.at(id).link); }

  void announce(const std::shared_ptr<WorkerLink>& link) {
    const int id = link->id;
    auto& entry = workers[id] = {link};
    if (events.message.has_listeners()) entry.forwarding = forward_messages(link);
    const auto own = Worker(link).events();
    own.online.on([this, id] { events.online.emit(worker_with(id)); });
    own.listening.on([this, id](const Listening& listening) { events.listening.emit(worker_with(id), listening); });
    own.disconnect.on([this, id] { events.disconnect.emit(worker_with(id)); });
    own.exit.on([this, id](const ExitStatus& status) {
      const auto gone = worker_with(id);
      workers.erase(id);
      events.exit.emit(gone, status);
    });
    next_tick([this, forked = Worker(link)] { events.fork.emit(forked); });
  }

  std::string first_program_ = *settings.exec;
  bool is_set_up_ = false;
};

}  // namespace

Events& events() { return Cluster::current().events; }

void setup_primary(const Settings& changes) { Cluster::current().change_settings(changes); }

Settings settings() { return Cluster::current().settings; }

Worker fork(const Env& extra) { return Worker(Cluster::current().fork(extra, std::nullopt)); }

std::vector<Worker> workers() {
  std::vector<Worker> all;
  for (const auto& [id, entry] : Cluster::current().workers) all.emplace_back(entry.link);
  return all;
}

Task<> disconnect() {
  constexpr Duration longest_wait_for_queues = std::chrono::seconds(3);
  const auto all = workers();
  co_await within(Cluster::current().primary.seal(), longest_wait_for_queues);
  for (const auto& each : all) each.disconnect();
  for (const auto& each : all) {
    if (each.is_connected()) co_await each.events().disconnect.next();
  }
}

}  // namespace brood::cluster

namespace brood::detail {

[[gnu::weak]] void host_store_for(WorkerCommand& /*worker*/) {}

Primary& loop_primary() { return cluster::Cluster::current().primary; }

std::shared_ptr<WorkerLink> fork_supervised(int slot, bool from_disk) {
  return cluster::Cluster::current().fork({}, slot, from_disk);
}

}  // namespace brood::detail
