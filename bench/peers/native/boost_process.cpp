// boost_process BALLAST_MIB: the twin of launch.cpp, with Boost.Process 2.
#include <boost/asio/read.hpp>
#include <boost/asio/readable_pipe.hpp>
#include <boost/process/v2/process.hpp>
#include <boost/process/v2/stdio.hpp>

#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "../../meter.hpp"

namespace {

namespace asio = boost::asio;
namespace process = boost::process::v2;

struct Launch {
  explicit Launch(asio::io_context& loop)
      : out(loop), err(loop), child(loop, "/usr/bin/true", {}, process::process_stdio{nullptr, out, err}) {}

  asio::readable_pipe out;
  asio::readable_pipe err;
  process::process child;
  std::string out_text;
  std::string err_text;
  int waits = 3;
};

void launch_next(asio::io_context& loop, Meter& meter) {
  const auto launch = std::make_shared<Launch>(loop);
  const auto on_done = [&loop, &meter, launch](boost::system::error_code, auto size_or_status) {
    if (size_or_status != 0) std::abort();
    if (--launch->waits > 0) return;
    meter.count();
    if (meter.is_running()) launch_next(loop, meter);
  };
  asio::async_read(launch->out, asio::dynamic_buffer(launch->out_text), on_done);
  asio::async_read(launch->err, asio::dynamic_buffer(launch->err_text), on_done);
  launch->child.async_wait(on_done);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::vector<char> ballast(std::stoul(argv[1]) << 20, 1);
  asm volatile("" : : "r"(ballast.data()) : "memory");
  asio::io_context loop;
  Meter meter;
  for (int lane = 0; lane < 4; ++lane) launch_next(loop, meter);
  loop.run();
  meter.print_rate();
}
