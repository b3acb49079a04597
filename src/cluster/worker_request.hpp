#pragma once

#include "cluster/worker_link.hpp"

namespace brood::detail {

struct WorkerReply {
  int status = 0;
  std::string content_type;
  std::string body;
};

/// An HTTP GET that this very worker answers, admitted or not, on the first of its plain streams that has the path.
Task<WorkerReply> get_from_worker(std::shared_ptr<WorkerLink> worker, std::string path);

}  // namespace brood::detail
