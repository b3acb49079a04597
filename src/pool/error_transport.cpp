#include "pool/error_transport.hpp"

#include <brood/value/convert.hpp>
#include <brood/value/foreign_error.hpp>

#include "base/exception_text.hpp"

namespace brood::detail {
namespace {

/// The most derived first.
template <class... Standard>
struct StandardErrors {
  static int index_of(const std::exception& error) {
    int index = 0;
    (void)((dynamic_cast<const Standard*>(&error) != nullptr || (++index, false)) || ...);
    return index;
  }

  static void rethrow(int wanted, const std::string& message) {
    int index = 0;
    ((index++ == wanted ? throw Standard(message) : void()), ...);
  }
};

using Standard =
    StandardErrors<std::invalid_argument, std::domain_error, std::length_error, std::out_of_range, std::logic_error,
                   std::range_error, std::overflow_error, std::underflow_error, std::runtime_error>;

}  // namespace

Value transport_error(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& own) {
    return Object{
        {"errc", own.code()}, {"operation", own.operation()}, {"subject", own.subject()}, {"cause", own.cause()}};
  } catch (const std::exception& standard) {
    return Object{{"standard", Standard::index_of(standard)}, {"message", standard.what()}};
  } catch (...) {
    return Object{{"message", message_of(error)}};
  }
}

void rethrow_transported(const Value& error, std::string_view job) {
  if (error["errc"].is<double>()) {
    throw Error(error["errc"].as<std::errc>(), error["operation"].get<std::string>(),
                error["subject"].get<std::string>(), error["cause"].get<std::string>());
  }
  if (error["standard"].is<double>())
    Standard::rethrow(error["standard"].as<int>(), error["message"].get<std::string>());
  throw ForeignError(job, error_details_from(error));
}

}  // namespace brood::detail
