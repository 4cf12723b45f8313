#pragma once

#include <string>
#include <vector>

#include "analysis/estimate.h"
#include "analysis/selection.h"

namespace pilotlight {

// Totals by second and by the offset within it, where short spikes and periodic work stand out.
struct HeatMap {
  static constexpr int kRows = 50;

  ProfileType type;
  Time start{};               // A whole second.
  std::vector<Int128> cells;  // In time order, kRows for each second.
  std::vector<std::string> notes;
};

// Covers the selection's range, or where that is open the data's, rounded out to whole seconds.
// More than an hour, or a gauge, is a kUsage error.
Result<HeatMap> QueryHeatMap(Source& source, const Selection& selection);

void WriteJson(JsonWriter& json, const HeatMap& map);

}  // namespace pilotlight
