#pragma once

#include "reports/findings/findings.h"
#include "reports/report.h"

namespace pilotlight {

class FindingsReport final : public ReportOf<Findings> {
 public:
  About about() const override {
    return {"findings", "Find leaks, regressions, stalls, contended locks and spikes, unasked"};
  }
  void Describe(FieldVisitor& fields) override;
  void Print(Terminal& terminal, std::string_view source) const override;

 private:
  Result<Findings> Compute(const Input& input, ReportContext& context) override;
};

}  // namespace pilotlight
