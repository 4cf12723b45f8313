#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "reports/report.h"

namespace pilotlight {

struct ReportEntry {
  std::unique_ptr<Report> (*make)();
  // If set, the report is a command too, with this example in its help. A few have a command of
  // their own in cli/commands instead, for what happens only on the user's machine.
  std::string_view example;
};

std::span<const ReportEntry> Registry();

// A new one of each.
std::vector<std::unique_ptr<Report>> AllReports();

}  // namespace pilotlight
