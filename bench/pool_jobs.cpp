// Tiny jobs/s, each result back on the loop, 256 in flight. pool_jobs COUNT brood|processes|libuv|asio
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <uv.h>

#include <iostream>
#include <map>

#include <brood/brood.hpp>

using namespace brood;

namespace {

constexpr int in_flight = 256;
long job_count = 0;
long submitted = 0;
long sum = 0;

long add_one(long number) { return number + 1; }
BROOD_JOB(add_one);

template <bool uses_processes>
void with_brood() {
  run([]() -> Task<> {
    const auto pool = uses_processes ? Pool::of_processes() : Pool();
    const auto lane = [&]() -> Task<> {
      while (submitted < job_count) {
        const long result = co_await pool.run(add_one, submitted++);
        sum += result;
      }
    };
    TaskGroup lanes;
    for (int count = 0; count < in_flight; ++count) lanes.add(lane());
    co_await lanes.wait();
  });
}

struct UvJob {
  uv_work_t request;
  long number;
};

void submit_to_libuv(UvJob& job) {
  if (submitted == job_count) return;
  job.number = submitted++;
  const auto work = [](uv_work_t* request) {
    reinterpret_cast<UvJob*>(request)->number = add_one(reinterpret_cast<UvJob*>(request)->number);
  };
  uv_queue_work(uv_default_loop(), &job.request, work, [](uv_work_t* request, int) {
    sum += reinterpret_cast<UvJob*>(request)->number;
    submit_to_libuv(*reinterpret_cast<UvJob*>(request));
  });
}

void with_libuv() {
  std::vector<UvJob> jobs(in_flight);
  for (auto& job : jobs) submit_to_libuv(job);
  uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

void with_asio() {
  boost::asio::io_context loop;
  boost::asio::thread_pool pool(available_parallelism());
  const std::function<void()> submit = [&] {
    if (submitted == job_count) return;
    boost::asio::post(pool, [&, number = submitted++, busy = boost::asio::make_work_guard(loop)] {
      boost::asio::post(loop, [&, result = add_one(number)] {
        sum += result;
        submit();
      });
    });
  };
  for (int count = 0; count < in_flight; ++count) submit();
  loop.run();
}

}  // namespace

int main(int /*argc*/, char** argv) {
  if (is_pool_worker()) return serve_pool();
  job_count = std::stol(argv[1]);
  const std::map<std::string, void (*)()> contenders{
      {"brood", with_brood<false>}, {"processes", with_brood<true>}, {"libuv", with_libuv}, {"asio", with_asio}};
  const auto start = Clock::now();
  contenders.at(argv[2])();
  std::cout << static_cast<double>(job_count) / std::chrono::duration<double>(Clock::now() - start).count() << '\n';
  return sum == job_count * (job_count + 1) / 2 ? 0 : 1;
}
