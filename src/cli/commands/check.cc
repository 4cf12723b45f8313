#include "analysis/check/check.h"

#include <cmath>

#include "analysis/units.h"
#include "cli/reading/reading_flags.h"
#include "cli/terminal/answer.h"
#include "cli/terminal/top_table.h"
#include "cli/terminal/warnings.h"

namespace pilotlight {
namespace {

void PrintCheck(Terminal& terminal, const Check& check) {
  terminal.Line(fmt::format("{}: {}", check.type.name, QualityLine(check.quality)), Tone::kStrong);
  const auto fact = [&terminal](fmt::format_string<std::string> text, double share) {
    if (!std::isnan(share)) terminal.Line(fmt::format(text, FormatShare(share)));
  };
  fact("CPU time was {} of elapsed time", check.running_share);
  fact("the samples add up to {} of the kernel's count", check.sampled_share);
  fact("profiling took {} of the machine", check.overhead_share);
  terminal.Line();
  if (check.warnings.empty()) terminal.Line("no warnings", Tone::kGood);
  PrintWarnings(terminal, check);
}

class CheckCommand final : public Command {
 public:
  About about() const override {
    return {Group::kRead, "check", "Say how far a profile can be trusted, and how to improve it",
            "pilotlight check perf.txt"};
  }

  void Declare(Flags& flags) override { reading_.Declare(flags); }

  Result<int> Run() override {
    ASSIGN_OR_RETURN(const Reading reading, reading_.Open());
    ASSIGN_OR_RETURN(const Check check, QueryCheck(*reading.source, reading.selection));
    return PrintAnswer(check, reading_.json, PrintCheck);
  }

 private:
  ReadingFlags reading_;
};

const Registration<CheckCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
