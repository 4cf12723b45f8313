#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>

#include "runtimes/managed_stack.h"

namespace pilotlight::hotspot {

// Tells a thread that wants a lock from one that waits for work, which sleep in the same way.
class LockNamer {
 public:
  // Such as "monitor in Bank.transfer", from a stack's Java frames, innermost first. Empty if a
  // thread that blocks there does not wait for a lock. Objects move and have no names, so a lock is
  // known by the method that takes it.
  std::string Name(std::span<const Placement> frames, bool enters_monitor);
  // Likewise for a virtual thread that has left its carrier.
  std::string NameForTask(std::span<const std::shared_ptr<const ManagedFrame>> frames,
                          bool enters_monitor);

 private:
  std::string NameByCallers(std::span<const std::string_view> functions, bool enters_monitor);
  std::string Bounded(std::string_view kind, std::string_view method);

  std::set<std::string> names_;
};

}  // namespace pilotlight::hotspot
