#include "console.hpp"

#include <unistd.h>

#include <csignal>

#include <brood/base/env.hpp>

#include "base/passwords.hpp"
#include "io/blocking_io.hpp"

namespace brood::cli {

bool wants_colour(int fd) {
  return isatty(fd) != 0 && get_env("NO_COLOR").value_or("").empty() && get_env("TERM") != "dumb";
}

void print(std::string_view text) { detail::write_all(STDOUT_FILENO, text, "the output"); }

bool is_lost_reader(const Error& error) {
  return error.code() == std::errc::broken_pipe && error.operation().starts_with("write");
}

void print_error(const std::string& line) {
  (void)std::fputs(("brood: " + detail::without_password(line) + "\n").c_str(), stderr);
}

std::vector<int> ending_signals() {
  std::vector signals{SIGTERM};
  for (const int signal : {SIGINT, SIGHUP}) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_IGN) signals.push_back(signal);
  }
  return signals;
}

void die_of(int signal) {
  (void)std::signal(signal, SIG_DFL);
  (void)std::raise(signal);
  std::_Exit(128 + signal);
}

}  // namespace brood::cli
