#pragma once

#include "reports/report.h"

namespace pilotlight {

// Totals by second and by the offset within it, where short spikes and periodic work stand out.
struct HeatMap {
  static constexpr int kRows = 50;

  ProfileType type;
  Time start{};               // A whole second.
  std::vector<Int128> cells;  // In time order, kRows for each second.
  std::vector<std::string> notes;
};

class HeatMapReport final : public ReportOf<HeatMap> {
 public:
  About about() const override {
    return {"heatmap", "Give totals by second and within it, for at most an hour"};
  }
  void Describe(FieldVisitor& fields) override;

 private:
  Result<HeatMap> Compute(const Input& input, ReportContext& context) override;
};

}  // namespace pilotlight
