#pragma once

#include <map>

#include "cluster/link/worker_link.hpp"

namespace brood::app {

/// As pm2 numbers them: out-2.log for out.log, and for out-0.log. A name with another extension stays as it is.
std::string slot_file(const std::string& path, std::string_view extension, int slot);

/// Keeps the pid of each slot's newest living worker in a file.
class PidFiles {
 public:
  explicit PidFiles(std::string path) noexcept : path_(std::move(path)) {}

  /// Finishes when the worker has exited.
  Task<> follow(std::shared_ptr<detail::WorkerLink> worker);

  Event<Error> failed;

 private:
  void write(const std::string& file);

  std::string path_;
  std::map<std::string, std::vector<int>> pids_;
};

}  // namespace brood::app
