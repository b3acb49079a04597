#pragma once

#include <openssl/err.h>

#include <string>
#include <system_error>

namespace brood::detail {

/// OpenSSL takes any earlier error of this thread's for the next call's. Looking is far cheaper than clearing.
inline void forget_openssl_errors() noexcept {
  if (ERR_peek_error() != 0) ERR_clear_error();
}

/// The words for the first of this thread's errors, all of which it forgets.
inline std::string take_openssl_error() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "the connection ended too soon";
}

}  // namespace brood::detail
