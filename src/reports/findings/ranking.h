#pragma once

#include <vector>

#include "reports/findings/findings.h"

namespace pilotlight {

// What an amount of a unit, or of bytes for a type of that name, is worth in seconds of one core.
double CostOf(double amount, std::string_view unit, std::string_view type);

// Leaves one finding for each problem, the costliest first.
void RankFindings(std::vector<Finding>& findings);

}  // namespace pilotlight
