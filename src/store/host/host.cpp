#include "store/host/host.hpp"

#include <unistd.h>

#include <brood/core/join.hpp>
#include <brood/core/loop.hpp>
#include <brood/core/stop.hpp>

#include "base/app_name.hpp"
#include "base/runtime_folder.hpp"
#include "base/signal_block.hpp"
#include "base/thread_env.hpp"
#include "cluster/store_hook.hpp"
#include "core/fd_watcher.hpp"
#include "core/loop.hpp"
#include "store/host/embedded_backend.hpp"
#include "store/host/host_session.hpp"
#include "store/host/relay_backend.hpp"
#include "store/redis/redis_backend.hpp"

namespace brood::detail {
namespace {

Task<> serve_store_client(Stream stream, const Function<Backend&()>& find_backend, std::stop_token stop) {
  HostSession session(std::move(stream), find_backend);
  co_await session.serve(stopped(stop));
}

Task<> accept_store_clients(HostSockets& sockets, const Function<void(Stream)>& serve) {
  constexpr Duration wait_for_descriptors = std::chrono::milliseconds(10);
  FdWatcher watcher(sockets.fd());
  while (true) {
    co_await watcher.readable();
    auto client = sockets.accept();
    for (; client && *client; client = sockets.accept()) serve(Stream(std::move(*client)));
    if (!client) co_await sleep(wait_for_descriptors);
  }
}

std::string socket_of_own() {
  static std::atomic<unsigned> count = 0;
  return runtime_folder() / fmt::format("store-{}-{}.socket", getpid(), ++count);
}

struct PrimaryHost {
  std::shared_ptr<StoreHost> host = StoreHost::find(*StoreConfig::of({}), true);
  Task<> waiting = host->stay_available();
};

}  // namespace

void host_store_for(WorkerCommand& worker) {
  if (!worker.env.get(store_socket_variable)) Loop::current().local<PrimaryHost>().host->introduce_to(worker);
}

std::shared_ptr<StoreHost> StoreHost::find(const StoreConfig& config, bool regardless) {
  static std::mutex mutex;
  static auto& by_claim = *new std::map<std::string, std::weak_ptr<StoreHost>>;
  const std::scoped_lock lock(mutex);
  if (config.redis) return std::make_shared<StoreHost>(config, std::nullopt, socket_of_own());

  HostClaim claim(config);
  auto socket = claim.file("socket");
  auto& known = by_claim[socket];
  if (auto host = known.lock()) return host;
  if (!claim.take()) {
    if (!regardless) return nullptr;
    socket = socket_of_own();
  } else {
    claim.announce(socket);
  }
  auto host = std::make_shared<StoreHost>(config, std::move(claim), socket);
  known = host;
  return host;
}

std::shared_ptr<StoreHost> StoreHost::succeed(const StoreConfig& config, Fd claim, std::string socket) {
  auto host = std::make_shared<StoreHost>(config, HostClaim(config, std::move(claim)), socket_of_own());
  host->predecessor_socket_ = std::move(socket);
  host->is_outlived_ = true;  // Until this process has shown that it can take over.
  return host;
}

StoreHost::StoreHost(StoreConfig config, std::optional<HostClaim> claim, std::string socket_path)
    : config_(std::move(config)), claim_(std::move(claim)), socket_path_(std::move(socket_path)) {
  sockets_.listen(socket_path_, geteuid());
}

StoreHost::~StoreHost() {
  thread_ = {};
  std::error_code ignored;
  if (config_.is_in_memory() && !is_outlived_ && claim_ && claim_->is_held())
    std::filesystem::remove_all(claim_->file("memory"), ignored);
}

std::optional<int> StoreHost::claim_fd() {
  const std::scoped_lock lock(claiming_);
  return claim_ && claim_->is_held() ? std::optional(claim_->fd()) : std::nullopt;
}

void StoreHost::on_predecessor_gone() {
  is_predecessor_gone_ = true;
  try {
    const std::scoped_lock lock(claiming_);
    if (!predecessor_socket_.empty() && claim_ && claim_->take()) claim_->announce(socket_path_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first request tries again.
  }
}

void StoreHost::restore_files() {
  try {
    const std::scoped_lock lock(claiming_);
    if (claim_ && claim_->was_swept()) {
      runtime_folder();
      if (!claim_->take()) return;
      claim_->announce(socket_path_);
    }
    sockets_.restore();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next check tries again.
  }
}

Timer StoreHost::keep_restoring_files() {
  auto timer = set_interval([this] { restore_files(); }, sweep_check_period);
  timer.unref();
  return timer;
}

void StoreHost::introduce_to(WorkerCommand& worker) {
  restore_files();
  auto socket = socket_path_;
  if (worker.uid && *worker.uid != geteuid()) {
    socket = public_folder() / fmt::format("{}-{}.socket", default_state_name("store", socket_path_), *worker.uid);
    sockets_.listen(socket, *worker.uid);
  }
  worker.env.set(store_url_variable, config_.url)
      .set(store_app_variable, config_.app)
      .set(store_socket_variable, socket);
}

Task<> StoreHost::stay_available() {
  const auto restoring = keep_restoring_files();
  FdWatcher watcher(sockets_.fd());
  watcher.set_referenced(false);
  co_await watcher.readable();
  start();
}

void StoreHost::start() {
  const std::scoped_lock lock(starting_);
  if (thread_.joinable()) return;
  const SignalBlock left_to_the_program;
  thread_ = std::jthread([this, env = ThreadEnv::current()](const std::stop_token& stop) {
    ThreadEnv::current() = env;
    while (!stop.stop_requested()) {
      try {
        run([&] { return serve(stop); });
      } catch (const std::exception&) {  // Descriptors or memory have run out. New clients wait in the queue.
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
      }
    }
  });
}

std::shared_ptr<Backend> StoreHost::make_backend() {
  if (predecessor_socket_.empty() || is_predecessor_gone_) return make_own_backend();
  auto relayed = config_;
  relayed.socket = predecessor_socket_;
  return std::make_shared<RelayBackend>(std::move(relayed), is_predecessor_gone_,
                                        [this] { return make_own_backend(); });
}

std::shared_ptr<Backend> StoreHost::make_own_backend() {
  if (!claim_) return std::make_shared<RedisBackend>(config_);
  const std::scoped_lock lock(claiming_);
  runtime_folder();  // It may have been swept.
  const bool is_claimed = claim_->take();
  if (is_claimed && !config_.is_in_memory() && !state_lock_) state_lock_ = lock_state_folder(config_);
  if (!is_claimed || !(config_.is_in_memory() || state_lock_)) {
    throw Error(std::errc::permission_denied, "use the store of", config_.app,
                "another running copy of this app has it, or a `brood store` that began while it was stopped; give "
                "each copy a name of its own");
  }
  claim_->announce(socket_path_);
  return std::make_shared<EmbeddedBackend>(config_, claim_->file("memory"), !predecessor_socket_.empty());
}

Task<> StoreHost::serve(std::stop_token stop) {
  std::shared_ptr<Backend> backend;
  const Function<Backend&()> find_backend = [&]() -> Backend& {
    if (!backend) backend = make_backend();
    return *backend;
  };
  const auto restoring = keep_restoring_files();
  TaskGroup sessions;
  const Function<void(Stream)> add_session = [&](Stream stream) {
    sessions.add(serve_store_client(std::move(stream), find_backend, stop));
  };
  co_await race(accept_store_clients(sockets_, add_session), stopped(stop));
  co_await sessions.wait();
}

}  // namespace brood::detail
