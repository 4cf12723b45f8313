#pragma once

#include "formats/write.h"
#include "reports/report.h"

namespace pilotlight {

// Those of src/formats, and `html`.
const OutputFormats& ExportFormats();

// Its result is a file, and not JSON.
class ExportReport final : public ReportOf<Exported> {
 public:
  About about() const override {
    return {"export", "Write a profile for another tool, or as a flame graph"};
  }
  void Describe(FieldVisitor&) override {}

  const OutputFormat* format() const { return format_; }

 private:
  void DeclareOptions(Flags& flags) override;
  Result<Exported> Compute(const Input& input, ReportContext& context) override;

  const OutputFormat* format_ = nullptr;
  std::string title_;
};

}  // namespace pilotlight
