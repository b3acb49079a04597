#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "cluster/primary.hpp"
#include "store/backend.hpp"
#include "store/host/host_claim.hpp"
#include "store/host/host_sockets.hpp"

namespace brood::detail {

/// Serves a store and its bus on a Unix socket, from a thread of its own, so that neither its owner's loop nor its
/// clients can hold up the other. Destroying it waits for the writes that it has taken.
class StoreHost {
 public:
  /// This process's host of that store, if it has one or can claim the store now. A primary needs one `regardless`:
  /// that one turns clients away for as long as another process has the claim.
  static std::shared_ptr<StoreHost> find(const StoreConfig& config, bool regardless);

  /// The next host of a store that another process still serves at `socket`, and whose `claim_fd` this one has
  /// inherited. It passes requests on to that host for as long as there is one.
  static std::shared_ptr<StoreHost> succeed(const StoreConfig& config, Fd claim, std::string socket);

  StoreHost(StoreConfig config, std::optional<HostClaim> claim, std::string socket_path);
  StoreHost(const StoreHost&) = delete;
  StoreHost& operator=(const StoreHost&) = delete;
  ~StoreHost();

  /// For a successor. None if it has no claim, and so nothing to hand over.
  [[nodiscard]] std::optional<int> claim_fd();
  /// Whether another host is to go on with a store in memory, which otherwise ends with this one.
  void set_outlived(bool is_outlived) noexcept { is_outlived_ = is_outlived; }
  /// The host that this one succeeds has closed, so new clients are told to come here.
  void on_predecessor_gone();

  /// From any thread, any number of times.
  void start();
  /// For a primary to run for as long as it has workers. It calls `start` at the first client, so that an app which
  /// never uses the store pays for no thread. It does not keep the loop alive.
  Task<> stay_available();

  /// Tells a worker where its store is. Another user's gets a socket that only they can use.
  void introduce_to(WorkerCommand& worker);
  [[nodiscard]] const StoreConfig& config() const noexcept { return config_; }
  [[nodiscard]] const std::string& socket_path() const noexcept { return socket_path_; }

 private:
  Task<> serve(std::stop_token stop);
  std::shared_ptr<Backend> make_backend();
  std::shared_ptr<Backend> make_own_backend();
  /// Puts back the claim and the sockets, if a cleaner has removed them.
  void restore_files();
  Timer keep_restoring_files();

  StoreConfig config_;
  /// None for Redis, which any number of hosts may pass requests to.
  std::optional<HostClaim> claim_;
  std::string socket_path_;
  /// Empty unless it succeeds another host.
  std::string predecessor_socket_;
  std::atomic<bool> is_predecessor_gone_ = false;
  bool is_outlived_ = false;
  std::mutex claiming_;
  Fd state_lock_;
  HostSockets sockets_;
  std::mutex starting_;
  std::jthread thread_;
};

}  // namespace brood::detail
