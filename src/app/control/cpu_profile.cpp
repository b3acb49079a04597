#include "app/control/cpu_profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include <brood/value/convert.hpp>

namespace brood::app {
namespace {

std::string describe_frame(const Value& frame) {
  auto name = frame["functionName"].as<std::string>();
  if (name.empty()) name = "(anonymous)";
  auto file = frame["url"].as<std::string>();
  if (file.starts_with("file://")) file.erase(0, std::string_view("file://").size());
  return file.empty() ? name : fmt::format("{}  {}:{}", name, file, frame["lineNumber"].as<int>() + 1);
}

}  // namespace

std::string hottest_functions(const Value& profile) {
  constexpr std::size_t most_shown = 15;
  // A function has a node for each way in which it was called.
  std::map<std::string, double> samples;
  double total = 0;
  for (const auto& node : profile["nodes"].get<Array>()) {
    const auto hits = node["hitCount"].as<std::optional<double>>().value_or(0);
    if (hits > 0) samples[describe_frame(node["callFrame"])] += hits;
    total += hits;
  }
  const double idle = samples.contains("(idle)") ? samples.extract("(idle)").mapped() : 0;
  std::vector<std::pair<std::string, double>> ranking(samples.begin(), samples.end());
  std::ranges::sort(ranking, std::greater(), [](const auto& entry) { return entry.second; });
  ranking.resize(std::min(ranking.size(), most_shown));
  if (ranking.empty()) return "It was idle the whole time.\n";
  auto table = fmt::format("It was busy for {:.0f}% of the time. Of that:\n", 100 - idle / total * 100);
  for (const auto& [function, hits] : ranking)
    table += fmt::format("{:6.1f}%  {}\n", hits / (total - idle) * 100, function);
  return table;
}

}  // namespace brood::app
