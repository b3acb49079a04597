#include "cluster/primary.hpp"

#include <algorithm>

#include <brood/core/join.hpp>
#include <brood/core/loop.hpp>
#include <brood/value/json.hpp>

#include "process/launch_plan.hpp"

namespace brood::detail {
namespace {

/// An address whose workers have all gone queues connections for this long, for their replacements to serve.
constexpr Duration orphaned_address_lifetime = std::chrono::seconds(15);

Object sockname_of(const Address& address) {
  return {{"address", address.host}, {"family", address.is_ipv6() ? "IPv6" : "IPv4"}, {"port", address.port}};
}

}  // namespace

cluster::Policy policy_from_environment() {
  const auto name = Env::current().get("NODE_CLUSTER_SCHED_POLICY");
  if (name == "rr") return cluster::Policy::round_robin;
  return name == "none" ? cluster::Policy::shared : cluster::Policy::reuseport;
}

std::shared_ptr<WorkerLink> Primary::fork(const WorkerCommand& command, int slot) {
  const int id = ++last_id_;
  Env env = command.env;
  if (command.speaks_cluster && !command.fork_mode) env.set(worker_id_variable, std::to_string(id));
  // The preload keeps the app from deleting these, which would turn clients away until it listens.
  if (const auto paths = socket_paths(); !paths.empty() && env.get("BROOD_NODE_OPTIONS"))
    env.set("BROOD_SOCKET_PATHS", to_json(paths));
  const std::uint16_t private_port = command.public_port ? prepare_ports(*command.public_port) : 0;
  if (command.public_port) env.set("PORT", std::to_string(private_port));
  ProcessOptions options{.cwd = command.cwd,
                         .env = env,
                         .uid = command.uid,
                         .gid = command.gid,
                         .kill_tree = true,
                         .serialization = command.serialization,
                         .stdio = command.stdio};
  if (command.has_channel) options.stdio[3] = Stdio::ipc;  // At any other number, Node leaks it to its own children.
  auto worker =
      std::make_shared<WorkerLink>(id, slot, spawn(command.program, command.args, options), command.speaks_cluster);

  worker->uid = command.uid;
  worker->gid = command.gid;
  workers_[id] = worker;
  worker->requested.on([this, id](const Value& request) { on_request(workers_.at(id), request); });
  if (command.speaks_cluster) worker->process.events().disconnect.on([this, id] { on_disconnect(*workers_.at(id)); });
  worker->process.events().exit.on([this, id] { next_tick([gone = std::move(workers_.extract(id).mapped())] {}); });
  if (command.public_port) proxying_.add(proxy_for(worker, *command.public_port, private_port));
  return worker;
}

void Primary::on_request(const std::shared_ptr<WorkerLink>& worker, const Value& request) {
  const Value& act = request["act"];
  if (act == "online") {
    worker->events.online.emit();
  } else if (act == "queryServer") {
    answer_query(worker, request);
  } else if (act == "listening") {
    report_listening(*worker, request);
  } else if (act == "close") {
    on_close(*worker, request["key"]);
  } else if (act == "exitedAfterDisconnect") {
    worker->exited_after_disconnect = true;
    worker->reply(request, {});
  }
}

Balancing Primary::balancing_for(const ListenQuery& query) {
  if (!query.is_proxied && (policy != cluster::Policy::request || !query.http_server)) return {policy, sticky, nullptr};
  if (!dispatch_pool_) dispatch_pool_ = std::make_shared<front::DispatchPool>();
  return {policy, sticky, dispatch_pool_};
}

std::shared_ptr<Endpoint> Primary::open_endpoint(const ListenQuery& query, const WorkerLink* worker) {
  const auto has_port = [&](const auto& entry) {
    return entry.second.endpoint->address().port == query.binding.address.port;
  };
  try {
    return std::make_shared<Endpoint>(query, balancing_for(query));
  } catch (const Error& error) {
    if (error.code() != std::errc::address_in_use || query.binding.address.port == 0) throw;
    // The app may have moved its port to another host.
    if (std::erase_if(addresses_,
                      [&](const auto& entry) { return has_port(entry) && entry.second.endpoint->empty(); }) > 0)
      return open_endpoint(query, worker);
    const auto holder = std::ranges::find_if(addresses_, has_port);
    if (holder == addresses_.end() || (worker != nullptr && holder->second.endpoint->contains(*worker))) throw;
    throw Error(error.code(), error.operation(), error.subject(),
                "the app's other workers have that port on another host; `brood restart --force` can move it, but a "
                "reload cannot");
  }
}

Primary::SharedAddress& Primary::address_for(const ListenQuery& query, const Value& request, const WorkerLink* worker) {
  const auto key = query.key();
  if (!addresses_.contains(key))
    addresses_.emplace(key, SharedAddress{open_endpoint(query, worker), request["data"], request, query});
  return addresses_.at(key);
}

void Primary::answer_query(const std::shared_ptr<WorkerLink>& worker, const Value& request) {
  std::optional<Error> failure;
  try {
    auto query = ListenQuery::from_message(request);
    if (!query.fd) query.fd = inherited_socket_for(query.binding);
    query.uid = worker->uid;
    query.gid = worker->gid;
    const auto key = query.key();
    auto& [endpoint, data, first_request, first_query, expiry] = address_for(query, request, worker.get());
    // A worker crashes if it is given one key for two listeners.
    if (endpoint->contains(*worker))
      throw Error(std::errc::address_in_use, "listen on", query.binding.address.to_string());
    if (data.is_nullish()) data = request["data"];
    const bool takes_requests = endpoint->takes_requests() && query.http_server;
    const auto handle =
        endpoint->join(worker, takes_requests ? worker->open_backend(key, *query.http_server) : nullptr);
    expiry.cancel();
    worker->shares.push_back({key, query.is_for_any_port(), query.http_server.has_value(), takes_requests});
    Object answer{{"errno", 0}, {"key", key}, {"data", data}};
    if (!handle && endpoint->address().path.empty()) answer["sockname"] = sockname_of(endpoint->address());
    worker->reply(request, std::move(answer), handle);
    return;
  } catch (const Error& error) {
    failure = error;
  }
  // A TLS worker crashes without `data`, even in a refusal.
  worker->reply(request, {{"errno", -static_cast<int>(failure->code())}, {"data", request["data"]}});
  worker->listen_failed.emit(*failure);
}

void Primary::report_listening(WorkerLink& worker, const Value& request) {
  std::optional<ListenQuery> query;
  try {
    query = ListenQuery::from_message(request);
  } catch (const Error&) {
    return;  // Its query was refused for the same fault.
  }
  const Listening listening{query->binding.address, query->binding.datagram,
                            request["data"]["ticketKeys"].is<std::string>()};
  const auto share = std::ranges::find_if(worker.shares, [](const auto& each) { return !each.port; });
  if (share != worker.shares.end()) share->port = {listening, share->is_any_port, Clock::now()};
  worker.ports_changed.emit();
  worker.events.listening.emit(listening);
}

std::optional<int> Primary::inherited_socket_for(const Binding& binding) const {
  std::optional<int> found;
  for (const int socket : inherited_sockets) {
    if (socket_option(socket, SOL_SOCKET, SO_TYPE) != (binding.datagram ? SOCK_DGRAM : SOCK_STREAM)) continue;
    const auto bound = SocketAddress::local_of(socket).to_address();
    if (bound == binding.address) return socket;
    if (!found && bound.port == binding.address.port && bound.path == binding.address.path) found = socket;
  }
  return found;
}

Array Primary::socket_paths() const {
  Array paths;
  for (const auto& [key, address] : addresses_) {
    if (has_file(address.endpoint->address())) paths.emplace_back(address.endpoint->address().path);
  }
  return paths;
}

void Primary::admit(WorkerLink& worker, const Admission& admission) noexcept {
  admissions_changed_ |= std::exchange(worker.admission, admission) != admission;
}

void Primary::review_addresses() {
  for (const auto& [key, address] : addresses_) {
    if (admissions_changed_) address.endpoint->reconsider();
    try {
      address.endpoint->restore_path();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its folder has gone, or another server has the path.
    }
  }
  admissions_changed_ = false;
}

void Primary::on_close(WorkerLink& worker, const Value& key) {
  const auto found = std::ranges::find_if(worker.shares, [&](const auto& share) { return key == share.key; });
  if (found == worker.shares.end()) return;
  const auto share = std::move(*found);
  worker.shares.erase(found);
  const auto endpoint = addresses_.at(share.key).endpoint;
  worker.ports_changed.emit();
  if (!endpoint->leave(worker) || !endpoint->empty()) return;
  // A worker that closes its last server is usually on its way out, as after an uncaught exception.
  const bool is_leaving = worker.shares.empty() && share.port && Clock::now() - share.port->since > longest_probe;
  if (is_on_loan_ || (expects_replacements && (worker.exited_after_disconnect || is_leaving))) {
    expire_later(share.key);
  } else {
    addresses_.erase(share.key);
  }
}

void Primary::on_disconnect(const WorkerLink& worker) {
  for (const auto& [key, address] : addresses_) {
    if (address.endpoint->leave(worker) && address.endpoint->empty()) expire_later(key);
  }
}

void Primary::expire_later(const std::string& key) {
  auto& expiry = addresses_.at(key).expiry;
  expiry =
      set_timeout([this, key] { awaits_replacements || is_on_loan_ ? expire_later(key) : void(addresses_.erase(key)); },
                  orphaned_address_lifetime);
  expiry.unref();
}

Task<> Primary::clients_gone() {
  // They are on other threads, and this is asked once.
  while (dispatch_pool_ && dispatch_pool_->clients > 0) co_await sleep(std::chrono::milliseconds(5));
}

Task<> Primary::seal() {
  std::vector<std::shared_ptr<Endpoint>> endpoints;
  std::vector<Task<>> seals;
  seals.reserve(addresses_.size());
  for (const auto& [key, address] : addresses_) seals.push_back(endpoints.emplace_back(address.endpoint)->seal());
  co_await all(std::move(seals));
}

}  // namespace brood::detail
