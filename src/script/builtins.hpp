#pragma once

#include <string_view>

/// The files of js/, which the build puts in the library.
namespace brood::detail::builtins {

extern const std::string_view decode;
extern const std::string_view encode;
extern const std::string_view format;
extern const std::string_view inspect;
extern const std::string_view modules;
extern const std::string_view process;
extern const std::string_view runtime;
extern const std::string_view timers;

}  // namespace brood::detail::builtins
