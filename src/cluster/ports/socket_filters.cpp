#include "cluster/ports/socket_filters.hpp"

#include <linux/filter.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include <brood/base/error.hpp>

#include "io/socket.hpp"

namespace brood::detail {
namespace {

bool attach_program(int socket, int option, std::vector<sock_filter> program) {
  const sock_fprog filter{static_cast<unsigned short>(program.size()), program.data()};
  return setsockopt(socket, SOL_SOCKET, option, &filter, sizeof filter) == 0;
}

}  // namespace

void drop_connection_requests(int listener) {
  constexpr std::uint32_t tcp_flags_offset = 13;
  constexpr std::uint32_t syn = 0x02;
  attach_program(listener, SO_ATTACH_FILTER,
                 {{BPF_LD | BPF_B | BPF_ABS, 0, 0, tcp_flags_offset},
                  {BPF_JMP | BPF_JSET | BPF_K, 0, 1, syn},
                  {BPF_RET | BPF_K, 0, 0, 0},
                  {BPF_RET | BPF_K, 0, 0, ~0U}});
}

void allow_connection_requests(int listener) { set_socket_option(listener, SOL_SOCKET, SO_DETACH_FILTER, 0); }

void steer_connections(int listener, std::span<const double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<sock_filter> program{
      {BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(SKF_AD_OFF + SKF_AD_RANDOM)}};
  double so_far = 0;
  std::uint32_t heaviest = 0;
  // One step for each run of equal neighbours, since the kernel gives a program little room.
  for (std::uint32_t first = 0, end = 1; first < weights.size(); first = end++) {
    while (end < weights.size() && weights[end] == weights[first]) ++end;
    if (weights[first] == 0) continue;
    if (weights[first] > weights[heaviest]) heaviest = first;
    so_far += weights[first] * (end - first);
    const auto bound = static_cast<std::uint32_t>(std::min(so_far / total, 1.0) * UINT32_MAX);
    program.push_back({BPF_JMP | BPF_JGE | BPF_K, 3, 0, bound});
    program.push_back({BPF_ALU | BPF_MOD | BPF_K, 0, 0, end - first});
    program.push_back(
        {BPF_ALU | BPF_ADD | BPF_K, 0, 0, first});  // NOLINT(misc-redundant-expression): two of these are 0.
    program.push_back({BPF_RET | BPF_A, 0, 0, 0});
  }
  program.push_back({BPF_RET | BPF_K, 0, 0, heaviest});
  // Where this fails the kernel spreads clients over all the sockets, and the primary serves the unattended ones.
  attach_program(listener, SO_ATTACH_REUSEPORT_CBPF, std::move(program));
}

}  // namespace brood::detail
