#include "front/dispatch_pool.hpp"

#include <brood/base/cores.hpp>

#include "base/descriptor_limit.hpp"

namespace brood::detail::front {

DispatchPool::Limits DispatchPool::Limits::for_this_machine() {
  return {.threads = std::clamp<std::size_t>((available_parallelism() + 1) / 3, 1, DispatchThread::most_threads)};
}

DispatchPool::DispatchPool(const Limits& limits) : limits_(limits) {
  allow_all_descriptors();
  most_clients_ = descriptor_limit() * 3 / 10;
  grow();
}

DispatchPool::~DispatchPool() {
  {
    const std::scoped_lock lock(mutex_);
    limits_.threads = 0;
  }
  for (std::size_t index = 0; index < size_; ++index) threads_[index]->shut_down().wait();
}

DispatchThread& DispatchPool::grow() {
  auto& added = threads_[size_] = std::make_unique<DispatchThread>(*this, size_);
  ++size_;
  (void)added->review();
  return *added;
}

void DispatchPool::add(std::shared_ptr<Frontend> frontend) {
  const std::scoped_lock lock(mutex_);
  frontends_.push_back(std::move(frontend));
}

void DispatchPool::remove(const std::shared_ptr<Frontend>& frontend) {
  {
    const std::scoped_lock lock(mutex_);
    std::erase(frontends_, frontend);
  }
  review(true);
}

void DispatchPool::enlist(const std::shared_ptr<Backend>& backend, const std::shared_ptr<Frontend>& frontend) {
  backend->on_free = [weak = std::weak_ptr(frontend)] {
    if (const auto shared = weak.lock()) shared->serve_queue();
  };
  if (backend->has_channel()) threads_.front()->listen_to(backend);
}

void DispatchPool::note_death(Backend& backend) {
  backend.is_gone = true;
  review();
}

void DispatchPool::review(bool wait) {
  std::vector<std::future<void>> reviews(size_);
  for (std::size_t index = 0; index < reviews.size(); ++index) reviews[index] = threads_[index]->review();
  if (wait) std::ranges::for_each(reviews, &std::future<void>::wait);
}

std::vector<std::shared_ptr<Frontend>> DispatchPool::frontends() const {
  const std::scoped_lock lock(mutex_);
  return frontends_;
}

DispatchThread* DispatchPool::find_relief_for(const DispatchThread& busy) {
  if (busy.cpu_share() <= limits_.cpu_share) return nullptr;
  const std::scoped_lock lock(mutex_);
  auto& idlest = *std::ranges::min_element(std::span(threads_).first(size_), {}, &DispatchThread::cpu_share);
  try {
    if (idlest->cpu_share() > limits_.cpu_share * 0.8 && size_ < limits_.threads) return &grow();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): those that there are will have to do.
  }
  return idlest->cpu_share() < busy.cpu_share() * 0.8 ? idlest.get() : nullptr;
}

RequestCounts DispatchPool::counts() const {
  RequestCounts total;
  for (std::size_t index = 0; index < size_; ++index) total.add(threads_[index]->counts());
  return total;
}

std::size_t DispatchPool::queue_length() const {
  std::size_t total = 0;
  for (const auto& frontend : frontends()) total += frontend->queue_length();
  return total;
}

}  // namespace brood::detail::front
