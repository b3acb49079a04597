#include "app/config/ecosystem_keys.hpp"

#include <brood/base/error.hpp>
#include <brood/value/json.hpp>

#include "app/config/shell_words.hpp"
#include "base/units.hpp"

namespace brood::app {
namespace {

std::string camel_case(std::string_view key) {
  std::string spelled(key);
  for (auto at = spelled.find('_'); at < spelled.size() - 1; at = spelled.find('_', at))
    spelled.replace(at, 2, 1, static_cast<char>(std::toupper(static_cast<unsigned char>(spelled[at + 1]))));
  return spelled;
}

}  // namespace

std::string text_of(const Value& value) { return value.is<std::string>() ? value.get<std::string>() : to_json(value); }

void EcosystemKeys::take(Names names, const std::function<void(const Value&)>& use) {
  bool is_taken = false;
  for (const auto name : names) {
    for (const auto& key : {std::string(name), camel_case(name)}) {
      const auto* value = unread_.find(key);
      try {
        if (value != nullptr && !value->is_nullish() && !std::exchange(is_taken, true)) use(*value);
      } catch (const Error& error) {
        throw Error(error.code(), "cannot use the key", key, error.what());
      }
      unread_.erase(key);
    }
  }
}

void EcosystemKeys::take_if_set(Names names, const std::function<void(const Value&)>& use) {
  take(names, [&](const Value& value) {
    if (value != false && value != "" && value != 0) use(value);  // NOLINT(readability-container-size-empty)
  });
}

std::optional<bool> EcosystemKeys::flag(Names names) {
  std::optional<bool> truth;
  take(names, [&](const Value& value) {
    const auto written = text_of(value);
    truth = written == "true";
    if (!*truth && written != "false")
      throw Error(std::errc::invalid_argument, "cannot read", "'" + written + "'", "write true or false");
  });
  return truth;
}

std::string EcosystemKeys::text(Names names) {
  std::string written;
  take_if_set(names, [&](const Value& value) {
    written = text_of(value);
    if (!value.is<std::string>() && !value.is<double>())
      throw Error(std::errc::invalid_argument, "cannot read", written, "write a string");
  });
  return written;
}

std::vector<std::string> EcosystemKeys::words(Names names) {
  std::vector<std::string> list;
  take_if_set(names, [&](const Value& value) {
    if (!value.is<Array>()) {
      list = split_pm2_words(text_of(value));
      return;
    }
    for (const auto& word : value.get<Array>()) list.push_back(text_of(word));
  });
  return list;
}

std::optional<Duration> EcosystemKeys::duration(Names names) {
  std::optional<Duration> time;
  take_if_set(names, [&](const Value& value) {
    const auto written = text_of(value);
    time = detail::parse_duration(written.find_first_not_of("0123456789.") == std::string::npos ? written + "ms"
                                                                                                : written);
  });
  return time;
}

}  // namespace brood::app
