#pragma once

#include <brood/value/value.hpp>

namespace brood::app {

/// The first document, by YAML 1.2's core schema, with its aliases and `<<` keys followed. Errors name `file`.
Value parse_yaml(const std::string& text, std::string_view file);

}  // namespace brood::app
