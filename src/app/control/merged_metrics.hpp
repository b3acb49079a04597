#pragma once

#include <map>
#include <string>
#include <vector>

namespace brood::app {

/// Joins the workers' pages of Prometheus text into one, in which each sample has a `worker` label.
class MergedMetrics {
 public:
  /// False, with nothing added, if it is not Prometheus text. A `worker` label of the app's own becomes
  /// `exported_worker`, as Prometheus would rename it.
  bool add(int slot, std::string_view page);
  [[nodiscard]] std::string text() const;

 private:
  /// The format wants a family's lines together, and its comments once.
  struct Family {
    std::map<std::string, std::string> comments;
    std::string samples;
  };

  std::map<std::string, Family, std::less<>> families_;
};

}  // namespace brood::app
