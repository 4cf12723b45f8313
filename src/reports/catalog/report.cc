#include "reports/catalog/report.h"

#include "reports/export/report.h"

namespace pilotlight {

Result<Contents> CatalogReport::Compute(const Input& input, ReportContext&) {
  Contents contents{std::string(input.title), input.querier.range()};
  for (const ProfileType& type : input.querier.types()) {
    (type.is_measure() ? contents.measures : contents.types).push_back(type);
  }
  return contents;
}

void CatalogReport::Describe(FieldVisitor& fields) {
  fields.Field("title", result_.title);
  fields.Field("live", result_.title.empty(),
               "What is viewed; a live server, where samples may still arrive, has no title");
  fields.Field("now", Now());
  fields.Range(result_.range, "The server's time, and the data's");
  const auto describe_type = [&fields](ProfileType& type) {
    fields.Field("name", type.name);
    fields.Field("unit", type.unit);
    fields.Field("gauge", type.aggregation == Aggregation::kGauge,
                 "A gauge's amounts are averages of snapshots");
  };
  fields.Objects("types", result_.types, "The default comes first", describe_type);
  fields.Objects("measures", result_.measures,
                 "Facts about the captures, which are queried like types", describe_type);
  fields.Field("formats", ExportFormats().Names(), "Those of `export`");
}

void LabelsReport::DeclareOptions(Flags& flags) {
  DeclareLimit(flags, "--values", "How many values of each label; 0 for all (1,000)", limit_);
}

Result<std::vector<LabelListing>> LabelsReport::Compute(const Input& input, ReportContext&) {
  ASSIGN_OR_RETURN(const LabelValueSets labels, input.querier.Labels(input.selection));
  std::vector<LabelListing> listings;
  for (const auto& [name, values] : labels) {
    const std::size_t shown = limit_ == 0 ? values.size() : std::min(limit_, values.size());
    listings.push_back({name, values.size(), {values.begin(), std::next(values.begin(), shown)}});
  }
  return listings;
}

void LabelsReport::Describe(FieldVisitor& fields) {
  fields.Objects("labels", result_, "By name", [&](LabelListing& label) {
    fields.Field("name", label.name);
    fields.Field("value_count", label.value_count);
    fields.Field("values", label.values, "The count is before `n`");
  });
}

}  // namespace pilotlight
