#include "runtimes/budgets.h"

namespace pilotlight {

void CacheBudget::Enforce(Instant now) {
  if (now < due_) return;
  due_ = now + 1s;
  std::erase_if(holders_, [](const auto& holder) { return holder.expired(); });
  std::vector<std::shared_ptr<Holder>> alive;
  for (const auto& weak : holders_) {
    if (auto holder = weak.lock()) alive.push_back(std::move(holder));
  }
  std::ranges::sort(alive, std::greater(), &Holder::last_sampled);
  std::size_t bytes = 0;
  for (const auto& holder : alive) {
    bytes += holder->CacheBytes();
    if (bytes > max_bytes_) holder->DropCaches();
  }
}

}  // namespace pilotlight
