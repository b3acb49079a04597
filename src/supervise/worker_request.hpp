#pragma once

#include "cluster/link/worker_link.hpp"

namespace brood::detail {

struct WorkerReply {
  int status = 0;
  std::string content_type;
  std::string body;
};

/// The keys of its ports that may speak plain HTTP: just `known`, if it has that one.
std::vector<std::string> http_ports_of(const WorkerLink& worker, std::string_view known);
/// An HTTP GET that this very worker answers, admitted or not.
Task<WorkerReply> get_from_worker(std::shared_ptr<WorkerLink> worker, std::string port, std::string path);

}  // namespace brood::detail
