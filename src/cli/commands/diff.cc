#include "cli/reading/diff_output.h"
#include "cli/reading/report_command.h"
#include "cli/reading/run_report.h"
#include "reports/diff/report.h"

namespace pilotlight {
namespace {

// Adds what only a command has to the report: sides in several sources, Markdown, and gates.
class DiffCommand final : public CommandOf<DiffReport> {
 public:
  DiffCommand() : CommandOf("pilotlight diff main-*.pilot --vs branch-*.pilot --fail-above 1%") {}

  void Declare(Flags& flags) override {
    flags.Add("SOURCE", "", "BASE NEW; or several bases, with --vs; or one source for both sides",
              sources_);
    flags.Add("--vs", "NEW...", "The new side's recordings", versus_).greedy = true;
    DeclareOptions(flags);
    output_.Declare(flags);
    DeclareJson(flags);
  }

  Result<int> Run() override {
    if (output_.markdown && json_) return Fail(ErrorCode::kUsage, "choose --markdown or --json");
    RETURN_IF_ERROR(Compare());
    const Diff& diff = report().result();
    RETURN_IF_ERROR(Print([&](Terminal& terminal) { output_.Print(terminal, diff); }));
    return output_.ApplyGates(diff, report().fail_above());
  }

 private:
  Result<> Compare() {
    if (parameters_.Has("deploy")) {
      if (sources_.size() > 1 || !versus_.empty()) {
        return Fail(ErrorCode::kUsage, "--deploy finds both sides in one source; give only that");
      }
      parameters_.AddDefaults({{"by", "caller"}});
      return RunOn(sources_.empty() ? source_ : sources_.front());
    }
    if (versus_.empty() && sources_.size() == 2) {
      versus_.push_back(sources_.back());
      sources_.pop_back();
    }
    if (versus_.empty() && sources_.size() == 1) return RunOn(sources_.front());
    if (versus_.empty() && sources_.empty()) {
      if (ParametersOfBase() == parameters_) return NothingToCompare();
      return RunOn(source_);
    }
    if (versus_.empty() || sources_.empty()) {
      return Fail(ErrorCode::kUsage, "say which side each is on: diff BASE... --vs NEW...");
    }
    ASSIGN_OR_RETURN(const auto base, ReadRuns(sources_, ParametersOfBase()));
    ASSIGN_OR_RETURN(const auto next, ReadRuns(versus_, parameters_));
    return report().Compare(base, next);
  }

  // The new side's, with the base's own selector and time range in place of theirs.
  Parameters ParametersOfBase() const {
    Parameters base = parameters_;
    if (base.Has("base_where")) base.Set("where", base.Get("base_where"));
    if (base.Has("base_from") || base.Has("base_to")) {
      base.Set("from", base.Get("base_from"));
      base.Set("to", base.Get("base_to"));
    }
    return base;
  }

  static Result<std::vector<DiffRun>> ReadRuns(const std::vector<std::string>& locations,
                                               const Parameters& parameters) {
    std::vector<DiffRun> runs;
    for (const std::string& location : locations) {
      TallyReport tally;
      RETURN_IF_ERROR(tally.Set(parameters));
      if (const auto ran = RunReport(tally, parameters, location); !ran) {
        return Fail(ran.error().code == ErrorCode::kNotFound && ran.error().system_error == 0
                        ? ran.error().While(location.substr(location.rfind('@') + 1))
                        : ran.error());
      }
      runs.push_back(std::move(tally.result()));
    }
    return runs;
  }

  std::vector<std::string> sources_;
  std::vector<std::string> versus_;
  DiffOutput output_;
};

const Registration<DiffCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
