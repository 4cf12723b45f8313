#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "analysis/estimate.h"
#include "analysis/grouping.h"
#include "analysis/quality.h"
#include "analysis/selection.h"

namespace pilotlight {

struct TopOptions {
  Grouping by;
  std::size_t limit = 0;               // Of rows; zero for all.
  bool by_total = false;               // Sort and rank by total, not by self.
  std::optional<double> cpu_price;     // Of a core-hour.
  std::optional<double> memory_price;  // Of a GiB-hour.
};

// A plain number, in any currency.
Result<double> ParsePrice(std::string_view text);

// What a total comes to in resources that are paid for.
struct Usage {
  std::string_view unit;  // "cores" or "gib"
  double amount = 0;      // On average over the time range.
  std::optional<double> monthly_cost;
};

struct Top {
  struct Row {
    std::string name;
    std::string function;  // When rows are lines, the function that the line is in.
    FrameKind kind = FrameKind::kNamed;
    Int128 self = 0;   // Like Value::sum.
    Int128 total = 0;  // A recursive function counts once per stack.
    Estimate self_share;
    Estimate total_share;
    // The ranks, from 1, that the data leaves open for this row. Zero without counts.
    std::size_t best_rank = 0;
    std::size_t worst_rank = 0;
  };

  ProfileType type;
  Grouping by;
  TimeRange range = TimeRange::None();
  Int128 total = 0;
  std::optional<Int128> unfiltered_total;  // Before --focus and --ignore, if there are any.
  Quality quality;
  std::optional<Usage> usage;      // For CPU time and for memory that is held.
  std::vector<Row> rows;           // Largest first.
  std::size_t row_count = 0;       // Before the limit.
  std::vector<std::string> notes;  // For the reader, such as why there are no rows.
};

// Intervals widen with the scatter between the profile's time blocks, or without those between its
// hosts. A gauge must have no time blocks.
Top ComputeTop(const Profile& profile, const TopOptions& options = {});

Result<Top> QueryTop(Source& source, const Selection& selection, const TopOptions& options = {});

void WriteJson(JsonWriter& json, const Top& top);

}  // namespace pilotlight
