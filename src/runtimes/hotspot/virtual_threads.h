#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "runtimes/hotspot/frame_namer.h"
#include "runtimes/hotspot/lock_owners.h"
#include "runtimes/hotspot/locks.h"
#include "runtimes/hotspot/virtual_thread_list.h"
#include "runtimes/poll.h"

namespace pilotlight::hotspot {

// Reports the virtual threads that wait without a carrier.
class VirtualThreads {
 public:
  VirtualThreads(Objects& objects, FrameNamer& namer, LockNamer& locks, LockOwners& owners)
      : objects_(objects), namer_(namer), locks_(locks), owners_(owners), list_(objects) {}

  // As Runtime::PollTasks.
  bool Report(Poll& poll);

 private:
  // Threads that are at the same place.
  struct Place {
    std::shared_ptr<const PolledStack> stack;
    std::string_view wait;
    std::string lock;
    bool is_in_poller = false;
    bool awaits_request = false;  // If it is a client that it waits for.
  };
  using Frames = std::vector<std::shared_ptr<const ManagedFrame>>;

  void Look(const VirtualThreadList::Drawn& drawn, Poll& poll);
  // Null if it is not waiting, or has run while it was read.
  const Place* PlaceOf(const Object& thread);
  void Blame(const Object& waiter, const std::string& lock, const Value& waited, Poll& poll);

  Objects& objects_;
  FrameNamer& namer_;
  LockNamer& locks_;
  LockOwners& owners_;
  VirtualThreadList list_;

  std::map<std::tuple<Frames, Cut, bool>, Place> places_;  // And by whether it is at a monitor.
  std::map<std::shared_ptr<const PolledStack>, Value> counts_;  // Of the poll that is under way.
};

}  // namespace pilotlight::hotspot
