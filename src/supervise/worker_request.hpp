#pragma once

#include "cluster/link/worker_link.hpp"

namespace brood::detail {

struct WorkerReply {
  int status = 0;
  std::string content_type;
  std::string body;
};

/// The keys of the streams without TLS that may be its main one: just that, if it is known.
std::vector<std::string> http_streams_of(const WorkerLink& worker);
/// An HTTP GET that this very worker answers, admitted or not.
Task<WorkerReply> get_from_worker(std::shared_ptr<WorkerLink> worker, std::string stream, std::string path);

}  // namespace brood::detail
