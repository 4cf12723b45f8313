#pragma once

#include "analysis/check/check.h"
#include "reports/report.h"

namespace pilotlight {

class CheckReport final : public ReportOf<Check> {
 public:
  About about() const override {
    return {"check", "Say how far a profile can be trusted, and how to improve it"};
  }
  void Describe(FieldVisitor& fields) override;
  void Print(Terminal& terminal, std::string_view source) const override;

 private:
  Result<Check> Compute(const Input& input, ReportContext& context) override;
};

Result<Check> QueryCheck(Querier& querier, const Selection& selection);
void DescribeCheck(FieldVisitor& fields, Check& check);
// Each with its remedy below it.
void PrintWarnings(Terminal& terminal, const Check& check);

}  // namespace pilotlight
