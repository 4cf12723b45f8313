#pragma once

#include "analysis/growth.h"
#include "reports/report.h"

namespace pilotlight {

class GrowthReport final : public ReportOf<Growth> {
 public:
  About about() const override {
    return {"growth", "List the stacks of a gauge, by default `heap`, that grew"};
  }
  void Describe(FieldVisitor& fields) override;

 private:
  void DeclareOptions(Flags& flags) override;
  Result<Growth> Compute(const Input& input, ReportContext& context) override;

  std::size_t limit_ = 20;
};

}  // namespace pilotlight
