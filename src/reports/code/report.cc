#include "reports/code/report.h"

#include <map>

#include "analysis/statistics/intervals.h"
#include "analysis/tally.h"
#include "query/stacks.h"

namespace pilotlight {
namespace {

void DescribeShares(FieldVisitor& fields, const CodeShares& shares) {
  Language language = shares.MainLanguage();
  fields.Field("language", OneOf{language, kLanguageNames},
               "That of the most samples; `native` is C, C++, Rust or unknown");
  fields.Field("own_share", EstimateShare(shares.own, shares.total));
  fields.Field("collection_share", EstimateShare(shares.collection, shares.total),
               "Estimates: stacks that hold own code, and stacks that collect garbage");
}

}  // namespace

void CodeReport::DeclareOptions(Flags& flags) {
  flags.AddSwitch("--by-service", "Also give each service's figures", by_service_);
}

Result<Code> CodeReport::Compute(const Input& input, ReportContext&) {
  const auto& [querier, selection, title] = input;
  Code code;
  if (!by_service_) {
    // The flame graph that follows shares this read.
    ASSIGN_OR_RETURN(const auto stacks, ReadStacks(querier, selection));
    return Code{.all = MeasureCode(stacks->profile, selection.own), .notes = stacks->profile.notes};
  }
  std::map<ServiceId, CodeShares> services;
  RETURN_IF_ERROR(input.querier.MergeInParts(
      selection, {.labels = ServiceLabels(), .by_function = true},
      [&](const Profile& part, bool first) {
        if (first) services.clear();
        CodeMeter meter(part.dictionary, input.selection.own);
        std::vector<CodeShares*> shares_of(part.dictionary.label_set_count());
        for (const Profile::Row& row : part.rows) {
          CodeShares*& shares = shares_of[Index(row.labels)];
          if (shares == nullptr) {
            ServiceId service = ServiceId::Of(part.dictionary, row.labels);
            if (service.name.empty()) service.name = kNoLabelValue;
            shares = &services[service];
          }
          meter.Add(row, *shares);
        }
        code.notes = part.notes;
        return Result<>();
      }));
  code.services.assign(services.begin(), services.end());
  for (const auto& [name, shares] : services) code.all += shares;
  return code;
}

void CodeReport::Describe(FieldVisitor& fields) {
  DescribeShares(fields, result_.all);
  fields.Field("buried", result_.all.IsBuried(),
               "Whether own code is best seen with `only_own`, as the page then does at first");
  fields.Notes(result_.notes);
  fields.Objects("services", result_.services, "With `by_service`, by name", [&](auto& service) {
    fields.Field("name", service.first.name);
    fields.FieldIf(!service.first.name_space.empty(), "namespace", service.first.name_space,
                   "The service, and its namespace if it has one");
    DescribeShares(fields, service.second);
  });
}

}  // namespace pilotlight
