#include "capture/waits/stack_identity.h"

#include <boost/container_hash/hash.hpp>

namespace pilotlight {

std::uint64_t HashOfUserStack(const RawStack& stack) {
  if (stack.rest) return reinterpret_cast<std::uintptr_t>(&stack);
  std::size_t hash = 0;
  for (const RuntimeAddress frame : stack.user) boost::hash_combine(hash, frame.value);
  if (!stack.managed) return hash;
  for (const Placement& placement : stack.managed->placements) {
    boost::hash_combine(hash, placement.frame.get());
  }
  boost::hash_combine(hash, stack.managed->labels);
  boost::hash_combine(hash, stack.managed->lock);
  return hash;
}

std::string_view RuntimeLockOf(const RawSample& sample) {
  if (!sample.wait || sample.wait->futex == RuntimeAddress{} || !sample.stack->managed) return {};
  return sample.stack->managed->lock;
}

LockId LockId::Of(const RawSample& wait) {
  std::string_view name = RuntimeLockOf(wait);
  if (name.empty()) name = wait.wait->kernel_lock;
  return {wait.pid, name.empty() ? wait.wait->futex.value : 0, std::string(name)};
}

}  // namespace pilotlight
