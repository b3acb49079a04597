#include "front/dispatch_thread.hpp"

#include <charconv>
#include <cmath>
#include <ctime>
#include <set>

#include <brood/base/error.hpp>
#include <brood/core/loop.hpp>
#include <brood/io/lines.hpp>

#include "base/scope_exit.hpp"
#include "base/seconds.hpp"
#include "core/fd_watcher.hpp"
#include "front/dispatch_pool.hpp"
#include "front/session.hpp"
#include "io/acceptor.hpp"
#include "io/polled_device.hpp"

namespace brood::detail::front {
namespace {

using namespace std::chrono_literals;

constexpr Duration usual_sweep_period = 250ms;
/// While some frontend's clients are being sent away.
constexpr Duration closing_sweep_period = 20ms;
constexpr std::size_t most_spare_relays = 256;
constexpr int accepts_per_turn = 32;

Duration thread_cpu_time() noexcept {
  timespec time{};
  (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

template <class F>
void for_each_session(Link& sessions, const F& visit) {
  for (Link* link = &sessions.next(); link != &sessions; link = &link->next()) visit(static_cast<Session&>(*link));
}

}  // namespace

std::future<void> DispatchThread::review() {
  return loop_.submit([this] {
    catch_up();
    sweep();
  });
}

std::future<void> DispatchThread::shut_down() {
  return loop_.submit([this] {
    is_shut_down_ = true;
    ports_.clear();
    upstreams_.clear();
    checking_unread_ = {};
    tasks_.cancel();
    sweeps_.cancel();
  });
}

void DispatchThread::catch_up() {
  if (is_shut_down_) return;
  auto known = std::exchange(ports_, {});
  for (const auto& frontend : pool_->frontends()) {
    auto& port = ports_[frontend.get()] = std::move(known[frontend.get()]);
    if (!port.view) port.view = std::make_shared<Frontend::View>(frontend);
    if (port.sockets == port.view->roster().sockets) continue;
    port.accepting.clear();
    port.sockets = port.view->roster().sockets;
    for (const auto& socket : port.sockets) port.accepting.push_back(accept_from(socket, port.view));
  }
}

// Every thread watches every socket, and one with little to do gets there first.
Task<> DispatchThread::accept_from(std::shared_ptr<const Fd> socket, std::shared_ptr<Frontend::View> view) {
  FdWatcher watcher(socket->get());
  while (true) {
    co_await watcher.readable();
    // First, so that a client is never out of both the socket's queue and the count.
    if (view->roster().idle_grace) view->frontend->set_unsettled(index_, true);
    sweep_often();
    for (int count = 0; count < accepts_per_turn; ++count) {
      auto client = pool_->has_room_for_a_client() ? accept_connection(socket->get()) : std::nullopt;
      if (!client) co_await sleep(descriptor_shortage_pause);
      if (!client || !*client) break;
      run(serve(std::move(*client), view, std::nullopt));
    }
  }
}

Task<> DispatchThread::serve(Fd client, std::shared_ptr<Frontend::View> view, std::optional<Duration> keep_alive) {
  std::shared_ptr<Session> session;
  try {
    session = std::make_shared<Session>(*this, std::move(view), std::move(client), keep_alive);
  } catch (const Error&) {
    co_return;
  }
  session->move_before(sessions_);
  sweep_often();
  ++pool_->clients;
  const ScopeExit leave([this] { --pool_->clients; });
  co_await Session::serve(std::move(session));
}

void DispatchThread::listen_to(const std::shared_ptr<Backend>& backend) {
  post([this, weak = std::weak_ptr(backend), descriptor = Fd::copy_of(backend->channel())]() mutable {
    run(read_channel(weak, std::move(descriptor)));
  });
}

Task<> DispatchThread::read_channel(std::weak_ptr<Backend> weak, Fd descriptor) {
  auto channel = socket_stream(std::move(descriptor));
  Lines lines(channel);
  try {
    while (const auto line = co_await lines.next()) {
      std::uint64_t id = 0;
      std::from_chars(line->begin(), line->end(), id);
      if (id == 0) {
        if (const auto backend = weak.lock()) backend->resume();
      } else if (auto* owner = pool_->thread(id % most_threads)) {
        owner->post(
            [owner, id, was_refused = line->ends_with(" refused")] { owner->on_far_end_closed(id, was_refused); });
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has died with something unread.
  }
  if (const auto backend = weak.lock()) pool_->note_death(*backend);
}

void DispatchThread::on_far_end_closed(std::uint64_t id, bool was_refused) {
  const auto found = upstreams_.find(id);
  if (found == upstreams_.end()) return;
  found->second->was_refused = was_refused;
  found->second->session->on_far_end_closed(*found->second);
}

std::shared_ptr<Upstream> DispatchThread::open_upstream(Session& session, std::shared_ptr<Backend> backend,
                                                        std::string_view addresses) {
  auto upstream = std::make_shared<Upstream>(session, std::move(backend), next_id_ += most_threads, addresses);
  upstreams_.emplace(upstream->id, upstream.get());
  return upstream;
}

void DispatchThread::watch_unread(Upstream& upstream) {
  upstream.move_before(unread_);
  if (!checking_unread_.pending()) checking_unread_ = check_unread();
}

Task<> DispatchThread::check_unread() {
  const auto oldest = [this]() -> Upstream& { return static_cast<Upstream&>(unread_.next()); };
  while (!unread_.alone()) {
    co_await sleep(oldest().used_at + time_to_read - Clock::now());
    co_await immediate();  // Answers that have come meanwhile show which workers are not blocked.
    for (const auto now = Clock::now(); !unread_.alone() && now - oldest().used_at >= time_to_read;) {
      auto& upstream = oldest();
      upstream.unlink();
      upstream.session->check_unread(now);
    }
  }
}

void DispatchThread::free_descriptors() {
  if (std::exchange(is_freeing_descriptors_, true)) return;
  set_immediate([this] {
    is_freeing_descriptors_ = false;
    for_each_session(sessions_, [](Session& session) { session.close_idle_upstreams(); });
  });
}

void DispatchThread::sweep_often() {
  if (sweep_period_ != Duration::zero()) return;
  const auto is_closing = [](const auto& entry) { return entry.second.view->roster().idle_grace.has_value(); };
  sweep_period_ = std::ranges::any_of(ports_, is_closing) ? closing_sweep_period : usual_sweep_period;
  sweeps_ = set_timeout([this] { sweep(); }, sweep_period_);
}

void DispatchThread::sweep() {
  const auto now = Clock::now();
  std::size_t count = 0;
  std::set<const Frontend*> unsettled;
  for_each_session(sessions_, [&](Session& session) {
    ++count;
    session.review(now);
    if (session.needs_a_worker(now)) unsettled.insert(&session.frontend());
  });
  for (const auto& [frontend, port] : ports_) {
    port.view->frontend->set_unsettled(index_, unsettled.contains(frontend));
    // A ping that could not be sent is tried again by this.
    if (frontend->queue_length() > 0) port.view->frontend->serve_queue();
  }
  share_load(now, count);
  sweep_period_ = {};
  sweeps_.cancel();
  if (count > 0) sweep_often();
}

void DispatchThread::share_load(Clock::time_point now, std::size_t sessions) {
  if (sessions > 0 && now - measured_at_ < usual_sweep_period / 2) return;
  const auto cpu_time = thread_cpu_time();
  const double share =
      in_seconds(cpu_time - std::exchange(cpu_time_, cpu_time)) / in_seconds(now - std::exchange(measured_at_, now));
  cpu_share_ = sessions > 0 ? share : 0;
  relief_ = sessions > 1 ? pool_->find_relief_for(*this) : nullptr;
  // Half of what would even them out, since others may be shedding to it too.
  const double part = relief_ != nullptr ? (share - relief_->cpu_share()) / share / 4 : 0;
  to_shed_ = static_cast<std::size_t>(std::ceil(std::clamp(part, 0.0, 1.0) * static_cast<double>(sessions)));
}

void DispatchThread::shed(Fd client, std::shared_ptr<Frontend> frontend, Duration keep_alive) {
  --to_shed_;
  relief_->post([thread = relief_, moved = std::move(client), shared = std::move(frontend), keep_alive]() mutable {
    const auto port = thread->ports_.find(shared.get());
    if (port != thread->ports_.end()) thread->run(thread->serve(std::move(moved), port->second.view, keep_alive));
  });
}

std::unique_ptr<Relay> DispatchThread::lend_relay() {
  if (spare_relays_.empty()) return std::make_unique<Relay>();
  auto relay = std::move(spare_relays_.back());
  spare_relays_.pop_back();
  return relay;
}

void DispatchThread::recycle(std::unique_ptr<Relay> relay) {
  if (spare_relays_.size() < most_spare_relays) spare_relays_.push_back(std::move(relay));
}

void DispatchThread::count(int status, Duration latency, Duration queue_time) {
  const std::scoped_lock lock(counts_mutex_);
  ++counts_.by_status[status];
  counts_.latency.add(in_seconds(latency));
  counts_.queue_time.add(in_seconds(queue_time));
}

void DispatchThread::count(double RequestCounts::* counter) {
  const std::scoped_lock lock(counts_mutex_);
  ++(counts_.*counter);
}

RequestCounts DispatchThread::counts() const {
  const std::scoped_lock lock(counts_mutex_);
  return counts_;
}

}  // namespace brood::detail::front
