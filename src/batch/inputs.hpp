#pragma once

#include <vector>

#include <brood/base/function.hpp>
#include <brood/core/task.hpp>
#include <brood/io/stream.hpp>

namespace brood::detail {

/// One line, or the columns of one.
using Input = std::vector<std::string>;

/// Which of a command's {2} and {name} are places. The rest are text.
struct InputColumns {
  bool are_numbered = false;
  /// 0 if it varies.
  std::size_t count = 0;
  /// Gives the column, from 0, that the text between braces names. It may throw. Null if they have no names.
  Function<std::optional<std::size_t>(std::string_view)> find{};
};

/// Where a batch's inputs come from.
class InputSource {
 public:
  InputSource() = default;
  InputSource(const InputSource&) = delete;
  InputSource& operator=(const InputSource&) = delete;
  virtual ~InputSource() = default;

  /// Nothing at the end.
  virtual Task<std::optional<Input>> next() = 0;

  InputColumns columns;
};

/// Those that are not empty.
std::unique_ptr<InputSource> lines_of(Stream stream, bool null_separated);

/// Each value of the first list with each of the second, and so on. The last changes fastest.
std::unique_ptr<InputSource> product_of(std::vector<std::vector<std::string>> lists);

/// Splits each value at a character, or at an extended regular expression, and trims the parts.
std::unique_ptr<InputSource> split_into_columns(std::unique_ptr<InputSource> source, std::string_view separator);

}  // namespace brood::detail
