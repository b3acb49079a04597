// A canary is a reload that its command does not wait for.

#include <fmt/core.h>

#include "app/deployer.hpp"

namespace brood::app {
namespace {

void require_share(double share) {
  if (share <= 0 || share > 1)
    throw Error(std::errc::invalid_argument, "cannot use", "that share", "it must be above 0%, and at most 100%");
}

}  // namespace

Task<std::string> Deployer::Ending::wait() {
  while (!report && !failure) co_await came;
  if (failure) std::rethrow_exception(failure);
  co_return *report;
}

Task<std::string> Deployer::begin_canary(Deploy request) {
  require_share(*request.canary_share);
  // Waiting for the turn here keeps a second canary from being taken for the first.
  co_await supervisor_->take_turn();
  const auto ending = canary_ending_ = std::make_shared<Ending>();
  canaries_.add(see_through(std::move(request), ending));
  co_return co_await canary_is_up(ending);
}

Task<> Deployer::see_through(Deploy request, std::shared_ptr<Ending> ending) {
  try {
    ending->report = co_await deploy_whole(std::move(request));
  } catch (const Error&) {
    ending->failure = std::current_exception();
  }
  ending->came.notify_all();
}

Task<std::string> Deployer::canary_is_up(std::shared_ptr<Ending> ending) {
  while (supervisor_->canary() == nullptr) {
    if (ending->report || ending->failure) co_return co_await ending->wait();
    co_await supervisor_->next_step();
  }
  const auto summary = fmt::format("{} gives {:g}% of its traffic to a canary of {}", name_,
                                   supervisor_->canary()->share * 100, canary_release_.native());
  log_->inform(summary);
  history_->add({.kind = "canary", .summary = summary});
  co_return summary +
      "\n`brood status` compares them, `brood promote` finishes the reload, and `brood rollback` ends it";
}

Task<std::string> Deployer::promote(double share) {
  require_share(share);
  if (supervisor_->canary() == nullptr)
    throw Error(std::errc::invalid_argument, "cannot promote", name_,
                "it has no canary; `brood why` says how the last one ended");
  const auto ending = canary_ending_;
  supervisor_->promote(share);
  if (share < 1) co_return co_await canary_is_up(ending);
  co_return co_await ending->wait();
}

void Deployer::refuse_canary_without_overlap(const AppConfig& fresh) const {
  const auto can_overlap = [](const detail::Fleet::Slot& slot) {
    const auto expected = slot.worker ? slot.worker->legacy() : slot.expected;
    return expected.listens == true && !slot.release->rules.never_overlaps;
  };
  if (fresh.rules.never_overlaps || !std::ranges::all_of(supervisor_->fleet().slots(), can_overlap))
    throw Error(std::errc::not_supported, "cannot run", "a canary",
                "that takes a server whose ports Brood holds, and that is not in fork mode");
}

}  // namespace brood::app
