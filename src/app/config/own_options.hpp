#pragma once

#include "app/config/app_options.hpp"

namespace brood::app {

/// An option of `brood cluster`. With underscores for its dashes, it is also a key of an ecosystem file.
struct OwnOption {
  /// The long one comes last: "-w,--workers".
  std::string_view names;
  /// What the help calls its value. Empty for a flag.
  std::string_view value;
  std::string_view help;
  /// Throws if the value is bad.
  void (*set)(AppOptions&, const std::string&);
};

struct OwnOptionGroup {
  std::string_view title;
  std::vector<OwnOption> options;
};

/// The text, unless it is no cron expression.
std::string checked_schedule(const std::string& text);

/// In the order of the help.
std::vector<OwnOptionGroup> own_options();

/// "[HOST:]PORT", by default on every address.
Address parse_public_port(const std::string& text);

}  // namespace brood::app
