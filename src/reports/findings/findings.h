#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/estimate.h"
#include "query/querier.h"

namespace pilotlight {

// Something that deserves a look, found unasked.
struct Finding {
  enum class Kind { kLeak, kRegression, kContention, kSpike };  // In the order of the report.

  Kind kind = Kind::kLeak;
  std::string function;
  std::vector<std::string> stack;  // Root first: the heaviest one behind the finding.
  TimeRange range;
  // A leak's rate, a regression's share of the old total, a lock's waiting, a spike's excess.
  Estimate size;
  std::string unit;
  std::string summary;

  // With `range`, these select the evidence.
  std::string service;
  std::string type;
  Selector where;

  // Of a regression: the build before.
  Selector base_where;
  TimeRange base_range = TimeRange::None();

  // Of a contended lock. The holder is empty unless `lock_blame` was collected.
  std::string lock;
  std::string holder;
  std::vector<std::string> holder_stack;
};

inline constexpr std::array<std::string_view, 4> kFindingKindNames{"leak", "regression",
                                                                   "contention", "spike"};

struct Findings {
  TimeRange range = TimeRange::None();
  std::vector<Finding> findings;
  std::vector<std::string> searched;  // What was looked for: "leaks in heap".
  std::vector<std::string> notes;
};

// Searches every type that suits, or only the selection's if it names one.
Result<Findings> QueryFindings(Querier& querier, const Selection& selection);

}  // namespace pilotlight
