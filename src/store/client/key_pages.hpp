#pragma once

#include "store/backend.hpp"

namespace brood::detail {

/// Lists the keys that have a prefix, a page at a time. A page may be empty though more follow.
class KeyPages {
 public:
  KeyPages(Backend& store, std::string prefix) : store_(&store), request_{.op = Op::list, .key = std::move(prefix)} {}

  [[nodiscard]] bool has_more() const noexcept { return has_more_; }

  Task<std::vector<std::string>> next() {
    const auto page = co_await store_->perform(request_);
    request_.expected = page.expected;
    has_more_ = page.expected.has_value();
    co_return keys_in(page, request_.key);
  }

 private:
  Backend* store_;
  Packet request_;
  bool has_more_ = true;
};

}  // namespace brood::detail
