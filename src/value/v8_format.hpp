#pragma once

// The tags of V8's serialization format, version 15, with Node's host objects.

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace brood::detail::v8 {

enum Tag : char {
  version = '\xFF',
  padding = '\0',
  undefined = '_',
  null = '0',
  true_value = 'T',
  false_value = 'F',
  int32 = 'I',
  uint32 = 'U',
  number = 'N',
  bigint = 'Z',
  latin1_string = '"',
  utf16_string = 'c',
  utf8_string = 'S',
  object = 'o',
  object_end = '{',
  dense_array = 'A',
  dense_array_end = '$',
  sparse_array = 'a',
  sparse_array_end = '@',
  hole = '-',
  map = ';',
  map_end = ':',
  set = '\'',
  set_end = ',',
  date = 'D',
  regexp = 'R',
  boxed_string = 's',
  boxed_true = 'y',
  boxed_false = 'x',
  boxed_number = 'n',
  boxed_bigint = 'z',
  array_buffer = 'B',
  resizable_array_buffer = '~',
  view = 'V',
  reference = '^',
  error = 'r',
  error_message = 'm',
  error_stack = 's',
  error_cause = 'c',
  error_end = '.',
  host_object = '\\',
};

/// Node rejects 16, which Deno writes with the same bytes.
inline constexpr std::uint32_t written_version = 15;
inline constexpr std::uint32_t newest_version = 16;

inline constexpr std::array<std::pair<char, std::string_view>, 6> error_classes{{{'E', "EvalError"},
                                                                                 {'R', "RangeError"},
                                                                                 {'F', "ReferenceError"},
                                                                                 {'S', "SyntaxError"},
                                                                                 {'T', "TypeError"},
                                                                                 {'U', "URIError"}}};

/// In the order that JavaScript lists them.
inline constexpr std::array<std::pair<char, std::uint32_t>, 8> regexp_flags{
    {{'d', 128}, {'g', 1}, {'i', 2}, {'m', 4}, {'s', 32}, {'u', 16}, {'v', 256}, {'y', 8}}};

/// The letter of a view on an ArrayBuffer, in the order of `Buffer::Kind`. A Buffer has none.
inline constexpr std::string_view view_letters = "bBCwWdDfF? qQh";

}  // namespace brood::detail::v8
