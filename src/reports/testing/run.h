#pragma once

#include "query/testing/scenario.h"
#include "reports/report.h"

namespace pilotlight {

inline Result<> TryReport(Report& report, Scenario& data, const Parameters& parameters = {},
                          QueryContext query = {}) {
  RETURN_IF_ERROR(report.Set(parameters));
  ReportContext context(
      [&data](const std::string&) { return TitledSource{"", data.shared_source()}; },
      std::move(query));
  return report.Run(context);
}

// The result that a route would give.
template <class Kind>
auto ResultOf(Scenario& data, const Parameters& parameters = {}) {
  Kind report;
  Must(TryReport(report, data, parameters));
  return std::move(report.result());
}

template <class Kind>
Result<> ErrorOf(Scenario& data, const Parameters& parameters) {
  Kind report;
  return TryReport(report, data, parameters);
}

}  // namespace pilotlight
