// boost_process BALLAST_MIB fork|vfork: the twin of launch.cpp, with Boost.Process 2, whose default is fork.
#include <boost/asio/read.hpp>
#include <boost/asio/readable_pipe.hpp>
#include <boost/process/v2/posix/vfork_launcher.hpp>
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
  template <class Launcher>
  Launch(asio::io_context& loop, Launcher launcher)
      : out(loop),
        err(loop),
        child(launcher(loop, "/usr/bin/true", std::vector<std::string>(), process::process_stdio{nullptr, out, err})) {}

  asio::readable_pipe out;
  asio::readable_pipe err;
  process::process child;
  std::string out_text;
  std::string err_text;
  int waits = 3;
};

template <class Launcher>
void launch_next(asio::io_context& loop, Meter& meter) {
  const auto launch = std::make_shared<Launch>(loop, Launcher());
  const auto on_done = [&loop, &meter, launch](boost::system::error_code, auto size_or_status) {
    if (size_or_status != 0) std::abort();
    if (--launch->waits > 0) return;
    meter.count();
    if (meter.is_running()) launch_next<Launcher>(loop, meter);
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
  const auto start = std::string(argv[2]) == "vfork" ? launch_next<process::posix::vfork_launcher>
                                                     : launch_next<process::default_process_launcher>;
  for (int lane = 0; lane < 4; ++lane) start(loop, meter);
  loop.run();
  meter.print_rate();
}
