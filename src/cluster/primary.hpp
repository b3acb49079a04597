#pragma once

#include <map>
#include <set>

#include "cluster/ports/endpoint.hpp"

namespace brood::detail {

/// What to run as a worker.
struct WorkerCommand {
  std::string program;
  std::vector<std::string> args{};
  std::string cwd{};
  Env env{};
  std::optional<uid_t> uid{};
  std::optional<gid_t> gid{};
  Serialization serialization = Serialization::json;
  /// stdin, stdout and stderr.
  Stdio stdio = {Stdio::ignore, Stdio::inherit, Stdio::inherit};
  /// Without the first it is not told that it is a worker, and binds its own ports.
  bool speaks_cluster = true;
  bool has_channel = true;
  /// Node is not told that it is a worker, so the app may fork a cluster of its own. The preload asks for its ports.
  bool fork_mode = false;
  /// For a program that does not speak the protocol: where the primary listens for it. It is given a port of its own,
  /// in PORT.
  std::optional<Address> public_port{};
};

/// An address as it passes to the primary that succeeds this one.
struct LentAddress {
  /// The `queryServer` that opened it, and its TLS ticket keys.
  Value request;
  Value data;
  std::optional<int> fd;
  std::optional<uid_t> uid;
  std::optional<gid_t> gid;
  std::vector<LentSocket> sockets;
  /// Whether some worker listens on it.
  bool is_served = false;
  BROOD_FIELDS(request, data, fd, uid, gid, sockets, is_served)
};

/// The primary's side of Node's cluster protocol: starts workers, and binds the addresses that they ask for.
class Primary {
 public:
  explicit Primary(cluster::Policy chosen) noexcept : policy(chosen) {}

  /// The worker leads its own process group, so that Ctrl-C reaches only the primary, and dies with the primary.
  std::shared_ptr<WorkerLink> fork(const WorkerCommand& command, int slot);

  /// Lets no new client in, and finishes when those already queued have reached a worker.
  Task<> seal();

  /// Sets the worker's claim on new clients, from the next `review_addresses` on.
  void admit(WorkerLink& worker, const Admission& admission) noexcept;
  /// Also puts back the files of Unix sockets that have been deleted.
  void review_addresses();

  /// Every address, for a process that is given the descriptors. None is closed until `end_loan`.
  std::vector<LentAddress> lend_addresses();
  /// The other side of that. They are inactive: workers can listen on them, but get no connections.
  void borrow_addresses(const std::vector<LentAddress>& addresses);
  void end_loan();
  /// Whether a worker of this primary is ready for its clients.
  [[nodiscard]] bool serves(const LentAddress& address) const;
  /// See `Endpoint::set_active`.
  void set_active(bool is_active);
  /// Finishes when every client that it has accepted has reached a worker.
  Task<> idle();
  /// Finishes when no client is left whose requests it dispatches. A response may outlast its worker.
  Task<> clients_gone();
  /// Null unless some port's requests have been dispatched one by one.
  [[nodiscard]] const front::DispatchPool* dispatch_pool() const noexcept { return dispatch_pool_.get(); }

  /// For addresses that no worker has asked for yet.
  cluster::Policy policy;
  std::optional<Sticky> sticky;
  /// Bound sockets that this process was started with. A worker that asks for the port or path of one gets it.
  std::vector<int> inherited_sockets;
  /// An address whose last worker was asked to leave then stays open for a while, as after a crash.
  bool expects_replacements = false;
  /// And for as long as this is set, however slowly they start.
  bool awaits_replacements = false;

 private:
  struct SharedAddress {
    std::shared_ptr<Endpoint> endpoint;
    /// The first worker's TLS ticket keys, which all must use.
    Value data;
    /// What opened it.
    Value request;
    ListenQuery query;
    Timer expiry{};
  };

  void on_request(const std::shared_ptr<WorkerLink>& worker, const Value& request);
  Balancing balancing_for(const ListenQuery& query);
  std::shared_ptr<Endpoint> open_endpoint(const ListenQuery& query, const WorkerLink* worker);
  /// Opens it if need be.
  SharedAddress& address_for(const ListenQuery& query, const Value& request, const WorkerLink* worker);
  void answer_query(const std::shared_ptr<WorkerLink>& worker, const Value& request);
  static void report_listening(WorkerLink& worker, const Value& request);
  void on_close(WorkerLink& worker, const Value& key);
  [[nodiscard]] Array socket_paths() const;
  void expire_later(const std::string& key);
  [[nodiscard]] std::optional<int> inherited_socket_for(const Binding& binding) const;
  void on_disconnect(const WorkerLink& worker);

  // These are in primary_proxy.cpp.
  /// Holds the public one, and gives a private one.
  std::uint16_t prepare_ports(const Address& public_port);
  Task<> proxy_for(std::shared_ptr<WorkerLink> worker, Address public_port, std::uint16_t private_port);
  Task<> follow_private_port(std::shared_ptr<WorkerLink> worker, Address public_port, std::uint16_t private_port);

  std::shared_ptr<front::DispatchPool> dispatch_pool_;
  std::map<std::string, SharedAddress> addresses_;
  std::map<int, std::shared_ptr<WorkerLink>> workers_;
  int last_id_ = 0;
  bool admissions_changed_ = false;
  bool is_on_loan_ = false;
  /// Those that its programs have been given.
  std::set<std::uint16_t> private_ports_;
  TaskGroup proxying_;
};

/// The policy that NODE_CLUSTER_SCHED_POLICY names, or else the default.
cluster::Policy policy_from_environment();

}  // namespace brood::detail
