#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "analysis/estimate.h"
#include "analysis/grouping.h"
#include "analysis/quality.h"
#include "analysis/tally.h"
#include "profile/selector.h"

namespace pilotlight {

struct TopOptions {
  Grouping by;
  std::size_t limit = 0;               // Of rows; zero for all.
  bool by_total = false;               // Sort and rank by total, not by self.
  std::optional<Pattern> match;        // Picks rows by name, and leaves their shares alone.
  std::optional<double> cpu_price;     // Of a core-hour.
  std::optional<double> memory_price;  // Of a GiB-hour.
};

struct Top {
  struct Ranks {  // From 1: those that the data leaves open for a row.
    std::size_t best = 0;
    std::size_t worst = 0;
  };
  struct Row {
    std::string name;
    std::string function;  // When rows are lines, the function that the line is in.
    FrameKind kind = FrameKind::kNamed;
    Int128 self = 0;   // Like Value::sum.
    Int128 total = 0;  // A recursive function counts once per stack.
    Estimate self_share;
    Estimate total_share;
    std::optional<Ranks> ranks;  // Unknown without counts.
  };

  ProfileType type;
  Grouping by;
  TimeRange range = TimeRange::None();
  Int128 total = 0;
  std::optional<Int128> unfiltered_total;  // Before --focus and --ignore, if there are any.
  Quality quality;
  // The total in resources that are paid for, on average over the range without its gaps.
  std::optional<double> cores;  // For CPU time.
  std::optional<double> gib;    // For memory that is held.
  std::optional<double> monthly_cost;
  double observed_share = kUnknown;  // Of the range.
  // The same as `cores` or `gib`, on average over the time that was observed.
  std::optional<double> while_observed;
  std::vector<Row> rows;           // Largest first.
  std::size_t row_count = 0;       // Before the limit.
  std::vector<std::string> notes;  // For the reader, such as why there are no rows.
};

// Intervals widen with the scatter between the profile's time blocks, or without those between its
// hosts. A gauge must have no time blocks.
Top ComputeTop(const Profile& profile, const TopOptions& options = {});
// The same, from its sums.
Top RankTally(const Tally& tally, const Quality& quality, std::vector<std::string> notes,
              const TopOptions& options);

// Adds the resources and their cost. `counted` is the time that an average divides by.
void Price(Top& top, Duration counted, const TopOptions& options);

}  // namespace pilotlight
