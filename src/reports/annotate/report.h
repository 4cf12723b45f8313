#pragma once

#include "analysis/annotation.h"
#include "reports/report.h"

namespace pilotlight {

class AnnotateReport final : public ReportOf<Annotation> {
 public:
  About about() const override {
    return {"annotate", "Show a function's cost per source line and instruction"};
  }
  void Describe(FieldVisitor& fields) override;
  void Print(Terminal& terminal, std::string_view source) const override;
  // A command adds the text of source and instructions from the user's own files.
  Parameters CommandDefaults(bool) const override { return {{"omit_text", "true"}}; }

 private:
  void DeclareOptions(Flags& flags) override;
  Result<Annotation> Compute(const Input& input, ReportContext& context) override;

  std::string function_;
  bool omit_text_ = false;
};

}  // namespace pilotlight
