#pragma once

#include "base/exception_text.hpp"
#include "pool/error_transport.hpp"
#include "store/stored_value.hpp"

namespace brood::detail {

/// What came of one attempt at a job.
struct Outcome {
  static Outcome of(Value result) { return {*to_stored(Value().set("value", std::move(result)))}; }
  static Outcome of(const std::exception_ptr& error) {
    return {*to_stored(Value().set("error", transport_error(error))), message_of(error)};
  }

  /// For the job's submitter.
  std::string stored;
  /// If it failed, the error's message.
  std::optional<std::string> failure{};
};

}  // namespace brood::detail
