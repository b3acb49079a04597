#pragma once

#include <string>
#include <vector>

namespace brood::cli {

/// The words after the options of `brood each`.
struct EachWords {
  /// Throws, with the way to write it, for what only GNU parallel understands.
  EachWords(std::vector<std::string> words, const std::string& separator);

  std::vector<std::string> command;
  /// One for each separator.
  std::vector<std::vector<std::string>> lists;
};

}  // namespace brood::cli
