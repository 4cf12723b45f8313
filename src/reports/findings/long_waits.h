#pragma once

#include <memory>
#include <string>
#include <vector>

#include "reports/findings/search.h"

namespace pilotlight {

// One thread's single wait of a second or more (profile/long_wait.h), put together from its parts.
struct LongWait {
  LabelValues labels;  // Those of LongWaitLabels.
  TimeRange range;
  bool seen_start = false;
  bool is_task = false;
  double weight = 1;  // For how many such waits it stands.
  std::string function;
  std::shared_ptr<const std::vector<std::string>> stack;
  bool is_work = false;  // As in Blame.

  enum Position { kService, kNamespace, kHost, kPid, kLock, kWait, kPeer, kTid };
  const std::string& operator[](Position at) const { return labels[at]; }
};

const std::vector<std::string>& LongWaitLabels();

// Only the callers tell a wait for a condition from a pool's rest, and such a stack lacks them.
inline bool MayBeRest(std::string_view wait, Cut cut) {
  return wait == "other" && cut == Cut::kNoUnwindInfo;
}

// What LongWait has as kTid, from the labels of a thread or a task.
std::string WaiterName(std::string_view tid, std::string_view task_slot);

// In the order of their starts. Where there are too many, those of the latest part of the range.
Result<std::vector<LongWait>> ReadLongWaits(const Search& search, Selection selection);

// Adds a finding for each cycle of threads that wait for each other's locks, and takes the waits
// that it explains out of `waits`.
Result<> FindDeadlocks(const Search& search, std::vector<LongWait>& waits);

}  // namespace pilotlight
