// A program built on Asio runs a child through Brood, and gets the result back on its own loop.
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <iostream>

#include <brood/brood.hpp>

int main() {
  boost::asio::io_context io;
  auto keep_running = boost::asio::make_work_guard(io);
  const brood::LoopThread brood_loop;

  brood_loop.submit([] { return brood::exec("echo hello"); },
                    [&](std::future<brood::Output> done) {
                      boost::asio::post(io, [&, output = std::move(done)]() mutable {
                        std::cout << "on Asio's loop: " << output.get().out;
                        keep_running.reset();
                      });
                    });
  io.run();

  auto future = brood_loop.submit([] { return brood::exec("echo again"); });
  std::cout << "from a future: " << future.get().out;
}
