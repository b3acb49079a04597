#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <brood/pool/named_job.hpp>
#include <brood/pool/pool.hpp>

#include "pool/pool_core.hpp"
#include "pool/process_pool.hpp"

namespace brood {
namespace {

using detail::PoolCore;
using detail::PoolWorker;

class CallByName final : public detail::Job {
 public:
  using Result = Value;

  CallByName(std::string name, Array args) : call_{std::move(name), std::move(args)} {}

  void execute(JobContext& context) override {
    if (call_.name.empty()) return;  // It only shows that its worker is set up.
    const auto& function = detail::named_function(call_.name);
    const auto call = [&]() -> Task<> { result_ = co_await function.call(context, std::move(call_.args)); };
    function.is_async ? detail::run_aside(context, call) : call().promise().take();
  }
  detail::JobCall as_call() override { return std::move(call_); }
  void set_result(const Value& result) override { result_ = result; }
  Value take() { return std::move(result_); }

 private:
  detail::JobCall call_;
  Value result_;
};

/// Since Linux 6.12 a thread that wakes displaces one with a longer time slice at once. That keeps a loop's timers
/// on time when every core runs a job, and unlike `nice` it costs the pool none of its share.
void take_long_time_slices() noexcept {
  struct {  // The kernel's `sched_attr`, whose header clashes with the C library's.
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t slice_nanoseconds, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 || attributes.policy != SCHED_OTHER) return;
  attributes.slice_nanoseconds = 10'000'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/// Runs the set-ups that are due, until one fails, and gives its error.
std::exception_ptr catch_up(PoolWorker& worker, std::size_t& done) noexcept {
  for (const auto& set_ups = worker.pool().set_ups; done < set_ups.size(); ++done) {
    try {
      const auto job = set_ups.make_job(done);
      if (job) worker.run_here(*job);
      if (job && job->error) return job->error;
    } catch (...) {
      return std::current_exception();
    }
  }
  return nullptr;
}

void run_jobs_on_this_thread(PoolWorker& worker, void (*init)()) {
  take_long_time_slices();
  PoolWorker::current() = &worker;
  std::exception_ptr init_error;
  try {
    if (init != nullptr) init();
  } catch (...) {
    init_error = std::current_exception();
  }
  std::size_t set_ups_done = 0;
  while (auto* job = worker.next_job()) {
    worker.run_here(*job, init_error ? init_error : catch_up(worker, set_ups_done));
    worker.finish(*job);
  }
  PoolWorker::current() = nullptr;
}

}  // namespace

Pool::Pool(const PoolOptions& options, std::shared_ptr<PoolCore> core) : Pool(std::move(core), true) {
  core_->resize(options.size);
}

Pool::Pool(const PoolOptions& options)
    : Pool(options, std::make_shared<PoolCore>(options.max_queue, [init = options.init](PoolWorker& worker) {
             run_jobs_on_this_thread(worker, init);
           })) {}

Pool Pool::of_processes(const PoolOptions& options) {
  return {options, detail::make_process_pool(options.max_queue, detail::own_program_command(options.init))};
}

Pool Pool::of_node(TextView script, const PoolOptions& options) {
  if (options.init != nullptr)
    throw Error(std::errc::invalid_argument, "start", "a Node pool", "its init is the top of its script");
  return {options, detail::make_process_pool(options.max_queue, detail::node_command(script))};
}

Task<> Pool::add_set_up(detail::SetUps::MakeJob make_job) const {
  const auto pool = core().shared_from_this();
  const auto number = pool->set_ups.add(std::move(make_job));
  std::vector<Task<Value>> proofs;
  proofs.reserve(size());
  for (unsigned worker = 0; worker < std::max(size(), 1U); ++worker)
    proofs.push_back(detail::run_job<CallByName>(*pool, nullptr, worker, std::string(), Array()));
  const auto outcomes = co_await all_settled(std::move(proofs));
  for (const auto& outcome : outcomes) {
    if (!outcome.ok()) pool->set_ups.withdraw(number);
    outcome.get();
  }
}

Task<> Pool::set_up_by_name(std::string name, Array args) const {
  return add_set_up([name = std::move(name), args = std::move(args)]() -> std::unique_ptr<detail::Job> {
    return std::make_unique<CallByName>(name, args);
  });
}

Pool Pool::borrowed(PoolCore& core) { return {core.shared_from_this(), false}; }

Pool& Pool::operator=(Pool&& other) noexcept {
  const Pool replaced(std::exchange(core_, std::move(other.core_)), std::exchange(owner_, other.owner_));
  return *this;
}

Pool::~Pool() {
  if (!core_ || !owner_) return;
  core_->terminate();
  if (auto* loop = detail::Loop::find()) {
    loop->clean_up(PoolCore::joined(core_));
  } else {
    core_->join_blocking();
  }
}

PoolCore& Pool::core() const {
  if (!core_) throw Error(std::errc::operation_canceled, "use", "a pool", "the handle is empty");
  return *core_;
}

Task<Value> Pool::call_with(const JobOptions* options, std::string name, Array args) const {
  return detail::run_job<CallByName>(core(), options, std::nullopt, std::move(name), std::move(args));
}

Task<> Pool::room() const { return core().room(); }

unsigned Pool::size() const { return core().size(); }

void Pool::resize(unsigned size) const { core().resize(size); }

PoolStats Pool::stats() const { return core().stats(); }

Task<> Pool::close() const { return core().close_gracefully(); }

Task<> Pool::terminate() const {
  core().terminate();
  return PoolCore::joined(core_);
}

const Pool& default_pool() {
  // Never destroyed, so that a cancelled job that still runs does not hold up the program's exit.
  static const auto* const pool = new Pool;
  return *pool;
}

}  // namespace brood
