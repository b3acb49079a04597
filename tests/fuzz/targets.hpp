#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace brood::test {

struct FuzzTarget {
  std::string_view name;
  /// A refusal is a right answer. It aborts on a wrong one.
  void (*run)(std::string_view bytes);
  std::vector<std::string_view> seeds;
};

/// One for each parser of Brood's own.
std::span<const FuzzTarget> fuzz_targets();

}  // namespace brood::test
