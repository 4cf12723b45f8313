#include "cli/reading/run_report.h"

#include "cli/credentials.h"
#include "cli/reading/open_source.h"
#include "remote/report_client.h"
#include "terminal/progress.h"

namespace pilotlight {

Result<std::optional<std::string>> RunReport(Report& report, const Parameters& parameters,
                                             const std::string& location) {
  ShowProgress("reading the samples");
  if (net::Url::LooksLikeUrl(location)) {
    ASSIGN_OR_RETURN(const net::Client server, ConnectToServer(location));
    return RunOnServer(server, parameters, report);
  }
  ASSIGN_OR_RETURN(const auto source, OpenSource(location));
  MemoryBudget budget(InteractiveQueryMemory(), /*max_requests=*/1);
  MemoryAccount memory(budget, {});
  ReportContext context([&](const std::string&) { return TitledSource{"", source}; },
                        {.memory = &memory});
  RETURN_IF_ERROR(report.Run(context));
  return std::nullopt;
}

}  // namespace pilotlight
