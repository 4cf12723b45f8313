#pragma once

#include "reports/deploys/deploys.h"
#include "reports/report.h"

namespace pilotlight {

class DeploysReport final : public ReportOf<Deploys> {
 public:
  About about() const override {
    return {"deploys", "List new versions, rollbacks and restarts, with what ran on each side"};
  }
  void Describe(FieldVisitor& fields) override;

 private:
  Result<Deploys> Compute(const Input& input, ReportContext& context) override;
};

// The latest deploy of the one service that the selection picks. Without one, the error says how
// to choose the sides.
Result<Deploy> QueryLastDeploy(Querier& querier, const Selection& selection);

}  // namespace pilotlight
