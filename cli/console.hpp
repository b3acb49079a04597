// How a command meets the terminal and the shell that run it.
#pragma once

#include <string>
#include <vector>

#include <brood/base/error.hpp>

namespace brood::cli {

/// Whether the descriptor is a terminal that wants colour.
bool wants_colour(int fd);

/// Writes to stdout, and waits until it has.
void print(std::string_view text);

/// Whether `print` failed because nobody reads any more.
bool is_lost_reader(const Error& error);

/// "brood: LINE" on stderr, with no password of a URL.
void print_error(const std::string& line);

/// Those that ask a command to end, without any that it was told to ignore, as under `nohup`.
std::vector<int> ending_signals();

/// Ends this process as the signal would have, so that a shell which runs it in a loop stops too.
[[noreturn]] void die_of(int signal);

}  // namespace brood::cli
