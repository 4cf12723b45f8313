#pragma once

#include "analysis/diff/diff.h"
#include "reports/report.h"

namespace pilotlight {

// A selection without samples is a kNotFound error that says why, so no gate passes by accident.
Result<DiffRun> QueryDiffRun(Querier& querier, const Selection& selection, const Grouping& by = {});

class TallyReport final : public ReportOf<DiffRun> {
 public:
  About about() const override {
    return {"tally", "Give one side of a comparison, for `diff` to compare with another source"};
  }
  void Describe(FieldVisitor& fields) override;

 private:
  void DeclareOptions(Flags& flags) override;
  Result<DiffRun> Compute(const Input& input, ReportContext& context) override;

  Grouping by_;
};

}  // namespace pilotlight
