// How a primary's addresses pass to the one that succeeds it.

#include <algorithm>

#include "cluster/primary.hpp"

namespace brood::detail {
namespace {

ListenQuery query_of(const LentAddress& address) {
  auto query = ListenQuery::from_message(address.request);
  query.fd = address.fd;
  query.uid = address.uid;
  query.gid = address.gid;
  return query;
}

}  // namespace

std::vector<LentAddress> Primary::lend_addresses() {
  is_on_loan_ = true;
  std::vector<LentAddress> lent;
  lent.reserve(addresses_.size());
  for (const auto& [key, address] : addresses_) {
    const auto& query = address.query;
    lent.push_back({address.request, address.data, query.fd, query.uid, query.gid, address.endpoint->lend(),
                    !address.endpoint->empty()});
  }
  return lent;
}

void Primary::borrow_addresses(const std::vector<LentAddress>& addresses) {
  is_on_loan_ = true;
  for (const auto& address : addresses) {
    const auto query = query_of(address);
    auto endpoint = std::make_shared<Endpoint>(query, balancing_for(query), address.sockets);
    addresses_.emplace(query.key(), SharedAddress{std::move(endpoint), address.data, address.request, query});
  }
}

bool Primary::serves(const LentAddress& address) const {
  const auto found = addresses_.find(query_of(address).key());
  return found != addresses_.end() && found->second.endpoint->has_admitted_worker();
}

void Primary::end_loan() {
  is_on_loan_ = false;
  for (const auto& [key, address] : addresses_) {
    address.endpoint->end_loan();
    if (address.endpoint->empty()) expire_later(key);
  }
}

void Primary::set_active(bool is_active) {
  for (const auto& [key, address] : addresses_) address.endpoint->set_active(is_active);
}

Task<> Primary::idle() {
  const auto is_idle = [](const auto& entry) { return entry.second.endpoint->is_idle(); };
  // Addresses may come and go meanwhile, so there is no one event to wait for.
  while (!std::ranges::all_of(addresses_, is_idle)) co_await sleep(std::chrono::milliseconds(5));
}

}  // namespace brood::detail
