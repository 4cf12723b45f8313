#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "analysis/estimate.h"
#include "profile/service_id.h"
#include "query/querier.h"

namespace pilotlight {

// Something that deserves a look, found unasked.
struct Finding {
  // Where two are about one problem, the earlier kind explains it better.
  enum class Kind {
    kDeadlock,
    kStall,
    kLeak,
    kOom,
    kRegression,
    kContention,
    kCollection,
    kThrottling,
    kWait,
    kSpike
  };

  Kind kind = Kind::kLeak;
  std::string function;            // The user's own. Empty if the evidence has no stacks.
  std::vector<std::string> stack;  // Root first: the heaviest one behind the finding.
  TimeRange range;
  bool ongoing = false;  // It lasted until the latest data.
  // A leak's rate, a regression's share of the old total, the time waited, a spike's excess.
  Estimate size;
  std::string unit;
  double cost = 0;  // In seconds of one core or thread. If a finder leaves it, it follows `size`.
  std::string summary;
  std::string command;  // What to run next, where the stored evidence names no function.

  // With `range`, these select the evidence.
  ServiceId service;
  std::string type;
  Selector where;

  // Of a regression: from when the new code was judged, and what ran before.
  Time warm_from;
  Selector base_where;
  TimeRange base_range = TimeRange::None();

  // Of a leak or a kill: the limit on memory, if there is one, and when the leak will reach it.
  double limit = 0;
  Time limit_time;

  // Of a wait for a lock. The holder is empty if it is not known.
  std::string lock;
  std::string holder;
  std::vector<std::string> holder_stack;
};

inline constexpr std::array<std::string_view, 10> kFindingKindNames{
    "deadlock",   "stall",      "leak",       "oom",  "regression",
    "contention", "collection", "throttling", "wait", "spike"};

// What the data does not let us look for, so that no findings is not taken for no problems.
struct Unsearched {
  std::string sought;  // "leaks"
  std::string reason;  // With the remedy, if there is one.
  std::vector<ServiceId> services;
};

struct Findings {
  TimeRange range = TimeRange::None();
  std::vector<Finding> findings;      // The costliest first.
  std::vector<std::string> searched;  // What was looked for: "leaks in heap".
  std::vector<Unsearched> unsearched;
  std::vector<std::string> notes;
  std::map<ServiceId, Time> deploys;  // Each service's latest, of those that were judged.
};

// Searches every type that suits, or only the selection's if it names one. What is found overlaps
// the selection's range, but is judged against the time around it too.
Result<Findings> QueryFindings(Querier& querier, const Selection& selection);

// Where the data ends. A sender whose clock is ahead does not move it.
Time Present(const Querier& querier);

// A deploy is judged again for so long, since a quiet service is slow to gather the samples.
inline constexpr Duration kDeployJudgedFor = 1h;

// The profiler's own work, such as reading a new binary, is searched only if it is asked for by
// name.
bool AsksForProfiler(const Selector& selector);

// Says why, if there are no findings because the selection has no samples.
Result<> NoteEmptySelection(Querier& querier, const Selection& selection, Findings& findings);

}  // namespace pilotlight
