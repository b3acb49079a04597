// pool_jobs brood|processes|libuv|asio WORKERS MICROSECONDS IN_FLIGHT: jobs/s, each result back on the loop.
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <uv.h>

#include <map>

#include "loads.hpp"
#include "pool_job.hpp"

using namespace brood;

BROOD_JOB(stay_busy);

namespace {

template <bool uses_processes>
void with_brood(unsigned workers, long length, std::size_t in_flight) {
  run([&]() -> Task<> {
    const auto pool = uses_processes ? Pool::of_processes({.size = workers}) : Pool({.size = workers});
    Meter meter;
    const auto lane = [&]() -> Task<> {
      for (; meter.is_running(); meter.count()) {
        const long result = co_await pool.run(stay_busy, length);
        check(result == length);
      }
    };
    TaskGroup lanes;
    for (std::size_t count = 0; count < in_flight; ++count) lanes.add(lane());
    co_await lanes.wait();
    meter.print_rate();
  });
}

struct UvJob {
  uv_work_t request;
  Meter* meter;
  long length;
  long result;
};

void submit_to_libuv(UvJob& job) {
  job.result = -1;
  const auto work = [](uv_work_t* request) {
    auto& running = *reinterpret_cast<UvJob*>(request);
    running.result = stay_busy(running.length);
  };
  uv_queue_work(uv_default_loop(), &job.request, work, [](uv_work_t* request, int) {
    auto& done = *reinterpret_cast<UvJob*>(request);
    check(done.result == done.length);
    done.meter->count();
    if (done.meter->is_running()) submit_to_libuv(done);
  });
}

void with_libuv(unsigned workers, long length, std::size_t in_flight) {
  setenv("UV_THREADPOOL_SIZE", std::to_string(workers).c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  Meter meter;
  std::vector<UvJob> jobs(in_flight, {{}, &meter, length, 0});
  for (auto& job : jobs) submit_to_libuv(job);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
  meter.print_rate();
}

void with_asio(unsigned workers, long length, std::size_t in_flight) {
  boost::asio::io_context loop;
  boost::asio::thread_pool pool(workers);
  Meter meter;
  const std::function<void()> submit = [&] {
    boost::asio::post(pool, [&, busy = boost::asio::make_work_guard(loop)] {
      boost::asio::post(loop, [&, result = stay_busy(length)] {
        check(result == length);
        meter.count();
        if (meter.is_running()) submit();
      });
    });
  };
  for (std::size_t count = 0; count < in_flight; ++count) submit();
  loop.run();
  meter.print_rate();
}

}  // namespace

int main(int /*argc*/, char** argv) {
  if (is_pool_worker()) return serve_pool();
  const std::map<std::string, void (*)(unsigned, long, std::size_t)> contenders{
      {"brood", with_brood<false>}, {"processes", with_brood<true>}, {"libuv", with_libuv}, {"asio", with_asio}};
  contenders.at(argv[1])(static_cast<unsigned>(std::stoi(argv[2])), std::stol(argv[3]), std::stoul(argv[4]));
}
