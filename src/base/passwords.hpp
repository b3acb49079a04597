#pragma once

#include <string>
#include <vector>

namespace brood::detail {

/// The text, with `***` for the user and password of each URL in it, and for a password in a query.
std::string without_password(std::string text);

/// The same for a message that may repeat words of a command line. A word counts as a URL however it is mistyped,
/// which would be too rash a guess for other text, such as a stack trace.
std::string without_passwords_of(const std::vector<std::string>& words, std::string message);

}  // namespace brood::detail
