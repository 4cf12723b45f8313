#include "reports/registry.h"

#include <array>

#include "reports/annotate/report.h"
#include "reports/catalog/report.h"
#include "reports/check/report.h"
#include "reports/code/report.h"
#include "reports/deploys/report.h"
#include "reports/diff/report.h"
#include "reports/export/report.h"
#include "reports/findings/report.h"
#include "reports/frames/report.h"
#include "reports/growth/report.h"
#include "reports/heatmap/report.h"
#include "reports/history/report.h"
#include "reports/threads/report.h"
#include "reports/top/report.h"
#include "reports/tree/report.h"

namespace pilotlight {
namespace {

template <class Kind>
std::unique_ptr<Report> Make() {
  return std::make_unique<Kind>();
}

constexpr auto kRegistry = std::to_array<ReportEntry>({
    {Make<CatalogReport>},
    {Make<LabelsReport>},
    {Make<TopReport>,
     "pilotlight top http://localhost:4040 --from 1h --by library --cpu-price 0.04"},
    {Make<HistoryReport>,
     "pilotlight history /var/lib/pilotlight --focus '^deflate$' --by label:service_name"},
    {Make<FindingsReport>, "pilotlight findings http://localhost:4040 --from 1h"},
    {Make<CheckReport>, "pilotlight check perf.txt"},
    {Make<AnnotateReport>},
    {Make<DiffReport>},
    {Make<DeploysReport>},
    {Make<TreeReport>},
    {Make<DiffTreeReport>},
    {Make<SearchReport>},
    {Make<CodeReport>},
    {Make<HeatMapReport>},
    {Make<ThreadsReport>},
    {Make<GrowthReport>},
    {Make<ExportReport>},
    {Make<TallyReport>},
    {Make<FramesReport>},
});

}  // namespace

std::span<const ReportEntry> Registry() { return kRegistry; }

std::vector<std::unique_ptr<Report>> AllReports() {
  std::vector<std::unique_ptr<Report>> reports;
  reports.reserve(Registry().size());
  for (const ReportEntry& entry : kRegistry) reports.push_back(entry.make());
  return reports;
}

}  // namespace pilotlight
