#include "cli/reading/diff_output.h"

#include <cmath>

#include "analysis/units.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "reports/diff/text.h"

namespace pilotlight {

void DiffOutput::Declare(Flags& flags) {
  flags.AddParsed("--fail-overall", "SHARE", "Exit 3 if the total grew by over this, beyond noise",
                  fail_overall, ParseShare);
  flags.AddCount("-n,--rows", "ROWS", "At most this many rows; 0 for all, the unclear too (20)",
                 rows);
  flags.AddSwitch("--markdown", "Print Markdown, for a pull request", markdown);
}

void DiffOutput::Print(Terminal& terminal, const Diff& diff) const {
  (markdown ? PrintDiffMarkdown : PrintDiff)(terminal, diff, rows);
}

Result<int> DiffOutput::ApplyGates(const Diff& diff, std::optional<double> fail_above) const {
  if ((fail_above || fail_overall) && !diff.overall.has_interval()) {
    return Fail("a gate cannot work without sample counts; give several profiles a side");
  }
  int status = kExitOk;
  if (const auto grown = RowsGrownBy(diff, fail_above.value_or(INFINITY)); !grown.empty()) {
    LogError("--fail-above {}: {} grew by {} of the total{}", FormatShare(*fail_above),
             grown.front()->name, FormatShare(grown.front()->impact),
             grown.size() > 1 ? fmt::format(", and {} more did", grown.size() - 1) : "");
    status = kExitGate;
  }
  if (fail_overall && diff.overall.low > 0 && diff.overall.value > *fail_overall) {
    LogError("--fail-overall {}: the total changed by {} ({})", FormatShare(*fail_overall),
             FormatChange(diff.overall.value), FormatChangeRange(diff.overall));
    status = kExitGate;
  }
  return status;
}

}  // namespace pilotlight
