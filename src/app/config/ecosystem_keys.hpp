#pragma once

#include <filesystem>
#include <functional>

#include <brood/core/timer.hpp>
#include <brood/value/value.hpp>

namespace brood::app {

/// The keys of one app of an ecosystem file, each of which is taken once. A key may also be written in camelCase.
/// One that is null counts as absent, and so does one that is false or empty where that is not a value of its kind.
/// A bad value is an `Error` that names its key.
class EcosystemKeys {
 public:
  /// A key, and then its aliases.
  using Names = std::initializer_list<std::string_view>;

  explicit EcosystemKeys(const Value& app) : unread_(app.get<Object>()) {}

  /// Calls `use` with the value, whatever it is, if there is one.
  void take(Names names, const std::function<void(const Value&)>& use);
  /// The same, unless it is false, empty or zero.
  void take_if_set(Names names, const std::function<void(const Value&)>& use);

  std::optional<bool> flag(Names names);
  /// Empty if there is none.
  std::string text(Names names);
  /// An array, or a string to be split as pm2 does.
  std::vector<std::string> words(Names names);
  /// A bare number is in milliseconds. Zero counts as absent.
  std::optional<Duration> duration(Names names);

  [[nodiscard]] const Object& unread() const noexcept { return unread_; }

 private:
  Object unread_;
};

/// A string as it is, and anything else as JSON.
std::string text_of(const Value& value);

}  // namespace brood::app
