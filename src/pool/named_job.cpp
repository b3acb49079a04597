#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include <brood/pool/named_job.hpp>

namespace brood::detail {
namespace {

/// Filled before `main`, and only read afterwards.
std::deque<NamedFunction>& named_functions() {
  static auto* const functions = new std::deque<NamedFunction>;
  return *functions;
}

template <class Key>
const NamedFunction* find_function(Key NamedFunction::* field, Key key) {
  const auto found = std::ranges::find(named_functions(), key, field);
  return found != named_functions().end() ? &*found : nullptr;
}

}  // namespace

bool register_job(NamedFunction function) noexcept {
  named_functions().push_back(function);
  return true;
}

const NamedFunction& named_function(void (*address)()) {
  if (const auto* function = find_function(&NamedFunction::address, address)) return *function;
  throw Error(std::errc::invalid_argument, "run", "a job in another process",
              "it must be a function that BROOD_JOB(name) has named");
}

const NamedFunction& named_function(std::string_view name) {
  const auto subject = [&] { return fmt::format("the job \"{}\"", name); };
  const auto* function = find_function(&NamedFunction::name, name);
  if (function == nullptr) throw Error(std::errc::invalid_argument, "run", subject(), "no BROOD_JOB has that name");
  const auto is_namesake = [&](const NamedFunction& other) {
    return other.name == name && other.address != function->address;
  };
  if (std::ranges::any_of(named_functions(), is_namesake))
    throw Error(std::errc::invalid_argument, "run", subject(), "two functions have that name");
  return *function;
}

void require_argument_count(std::size_t given, std::size_t wanted) {
  if (given != wanted)
    throw Error(std::errc::invalid_argument, "run", "a job",
                fmt::format("it takes {} arguments, and was given {}", wanted, given));
}

}  // namespace brood::detail
