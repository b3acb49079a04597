#include "core/spinner.hpp"

namespace brood::detail {

bool Spinner::check() noexcept {
  bool news = false;
  for (Link* link = &sources_.next(); link != &sources_;) {
    auto& source = static_cast<MemorySource&>(*link);
    link = &link->next();
    if (!source.check()) continue;
    source.unlink();
    news = true;
  }
  return news;
}

bool Spinner::wait_briefly() noexcept {
  if (empty()) return false;
  bool is_worth_spinning = false;
  for (Link* link = &sources_.next(); link != &sources_; link = &link->next())
    is_worth_spinning |= static_cast<MemorySource*>(link)->is_worth_spinning;
  if (check() || (is_worth_spinning && policy_.spin([this] { return check(); }))) return true;
  for (Link* link = &sources_.next(); link != &sources_; link = &link->next())
    static_cast<MemorySource*>(link)->ask_for_bell();
  const bool news = check();
  while (!empty()) sources_.next().unlink();
  return news;
}

}  // namespace brood::detail
