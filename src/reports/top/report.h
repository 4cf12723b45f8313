#pragma once

#include "analysis/top.h"
#include "reports/report.h"

namespace pilotlight {

class TopReport final : public ReportOf<Top> {
 public:
  About about() const override {
    return {"top", "Rank functions, lines, libraries or labels, with 95% intervals"};
  }
  void Describe(FieldVisitor& fields) override;
  void Print(Terminal& terminal, std::string_view source) const override;
  Parameters CommandDefaults(bool json) const override { return {{"n", json ? "0" : "20"}}; }

 private:
  void DeclareOptions(Flags& flags) override;
  Result<Top> Compute(const Input& input, ReportContext& context) override;

  TopOptions options_{.limit = 20};
};

Result<Top> QueryTop(Querier& querier, const Selection& selection, const TopOptions& options = {});
void DescribeTop(FieldVisitor& fields, Top& top);
void DescribeQuality(FieldVisitor& fields, Quality& quality);

}  // namespace pilotlight
