#pragma once

#include "analysis/history.h"
#include "reports/report.h"

namespace pilotlight {

class HistoryReport final : public ReportOf<History> {
 public:
  About about() const override {
    return {"history", "Show totals over time, or with a focus one function's"};
  }
  void Describe(FieldVisitor& fields) override;
  void Print(Terminal& terminal, std::string_view source) const override;
  Parameters CommandDefaults(bool json) const override {
    return {{"n", json ? "0" : "6"}, {"points", "30"}};
  }

 private:
  void DeclareOptions(Flags& flags) override;
  Result<History> Compute(const Input& input, ReportContext& context) override;

  Duration step_{};
  std::size_t points_ = 60;
  std::vector<std::string> labels_;
  std::size_t limit_ = 20;
};

}  // namespace pilotlight
