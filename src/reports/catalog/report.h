#pragma once

#include "reports/report.h"

namespace pilotlight {

struct Contents {
  std::string title;
  TimeRange range = TimeRange::None();
  std::vector<ProfileType> types;
  std::vector<ProfileType> measures;
};

class CatalogReport final : public ReportOf<Contents> {
 public:
  About about() const override { return {"catalog", "Say what the source holds"}; }
  void Describe(FieldVisitor& fields) override;

 private:
  Result<Contents> Compute(const Input& input, ReportContext& context) override;
};

struct LabelListing {
  std::string name;
  std::size_t value_count = 0;
  std::vector<std::string> values;
};

class LabelsReport final : public ReportOf<std::vector<LabelListing>> {
 public:
  About about() const override {
    return {"labels", "List the labels and their values; without `type`, of all types"};
  }
  void Describe(FieldVisitor& fields) override;

 private:
  void DeclareOptions(Flags& flags) override;
  Result<std::vector<LabelListing>> Compute(const Input& input, ReportContext& context) override;

  std::size_t limit_ = 1000;
};

}  // namespace pilotlight
