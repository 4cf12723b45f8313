#include "analysis/diff/diff.h"

#include <climits>

#include "analysis/units.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/reading/reading_flags.h"
#include "cli/terminal/answer.h"
#include "cli/terminal/diff_report.h"

namespace pilotlight {
namespace {

// Folded text with two columns is a comparison in itself.
bool HasBeforeAndAfter(Source& source) {
  const Result<Catalog> catalog = source.Describe({}, /*with_labels=*/false);
  return catalog && ChooseType(catalog->types, "before") && ChooseType(catalog->types, "after");
}

class DiffCommand final : public Command {
 public:
  About about() const override {
    return {Group::kRead, "diff", "Show what changed beyond noise, and gate on it",
            "pilotlight diff main-*.pilot --vs branch-*.pilot --fail-above 1%"};
  }

  void Declare(Flags& flags) override {
    flags.Add("SOURCE", "", "BASE NEW; or several bases, with --vs; or one source for both sides",
              sources_);
    flags.Add("--vs", "NEW...", "The new side's recordings", versus_).greedy = true;
    reading_.DeclareSelection(flags);
    flags.Add("--base-where", "SELECTOR", "In place of --where, for the base", base_.where);
    flags.Add("--base-from", "TIME", "With --base-to, the base's time range", base_.from);
    flags.Add("--base-to", "TIME", "The end of the base's time range", base_.to);
    flags
        .AddParsed("--scale", "WHAT",
                   "What is held equal: typical (default), share, second or none", options_.scale,
                   ParseScale)
        .words = "typical share second none";
    flags
        .AddParsed("--by", "KEY", "function (default), line, file, library, caller or label:NAME",
                   options_.by, Grouping::Parse)
        .words = "function line file library caller";
    flags.AddParsed("--fail-above", "SHARE",
                    "Exit 3 if a row is 'more' by over this share of the base's total", fail_above_,
                    ParseShare);
    flags.AddParsed("--fail-overall", "SHARE",
                    "Exit 3 if the total grew by over this, beyond noise", fail_overall_,
                    ParseShare);
    flags.AddNumber("-n,--rows", "ROWS", "At most this many rows; 0 for all, the unclear too (20)",
                    rows_, 0, INT_MAX);
    flags.AddSwitch("--markdown", "Print Markdown, for a pull request", markdown_);
    reading_.DeclareJson(flags);
  }

  Result<int> Run() override {
    if (markdown_ && reading_.json) return Fail(ErrorCode::kUsage, "choose --markdown or --json");
    options_.wanted_share = fail_above_.value_or(options_.wanted_share);
    RETURN_IF_ERROR(OpenSides());
    ASSIGN_OR_RETURN(const Diff diff, QueryDiff(base_inputs_, next_inputs_, options_));
    RETURN_IF_ERROR(
        PrintAnswer(diff, reading_.json, [this](Terminal& terminal, const Diff& answer) {
          (markdown_ ? PrintDiffMarkdown : PrintDiff)(terminal, answer, rows_);
        }));
    return ApplyGates(diff);
  }

 private:
  SelectionText BaseText() const {
    SelectionText text = reading_.text;
    if (!base_.where.empty()) text.where = base_.where;
    if (!base_.from.empty() || !base_.to.empty()) {
      text.from = base_.from;
      text.to = base_.to;
    }
    return text;
  }

  Result<> OpenSides() {
    if (versus_.empty() && sources_.size() == 2) {
      versus_.push_back(sources_.back());
      sources_.pop_back();
    }
    if (versus_.empty() && sources_.size() <= 1) return OpenOneForBoth();
    if (versus_.empty() || sources_.empty()) {
      return Fail(ErrorCode::kUsage, "say which side each is on: diff BASE... --vs NEW...");
    }
    for (const std::string& location : versus_) {
      ASSIGN_OR_RETURN(Source * source, Open(location));
      RETURN_IF_ERROR(Add(next_inputs_, *source, reading_.text, "--", location));
    }
    for (const std::string& location : sources_) {
      ASSIGN_OR_RETURN(Source * source, Open(location));
      RETURN_IF_ERROR(Add(base_inputs_, *source, BaseText(), "--base-", location));
    }
    return {};
  }

  Result<> OpenOneForBoth() {
    const auto usage = [] {
      return Fail(ErrorCode::kUsage,
                  "nothing to compare with; give BASE NEW, or pick the base in one source with "
                  "--base-where, --base-from or --base-to");
    };
    const bool picks_base = !(base_.where.empty() && base_.from.empty() && base_.to.empty());
    if (sources_.empty() && !picks_base) return usage();
    ASSIGN_OR_RETURN(Source * source, Open(sources_.empty() ? reading_.source : sources_.front()));
    SelectionText base = BaseText();
    SelectionText next = reading_.text;
    if (!picks_base) {
      if (!HasBeforeAndAfter(*source)) return usage();
      base.type = "before";
      next.type = "after";
    }
    RETURN_IF_ERROR(Add(next_inputs_, *source, next, "--", "the new side"));
    return Add(base_inputs_, *source, base, "--base-", "the base");
  }

  Result<Source*> Open(const std::string& location) {
    ASSIGN_OR_RETURN(Reading reading, OpenReading(location, {}));
    return open_.emplace_back(std::move(reading.source)).get();
  }

  Result<> Add(std::vector<DiffInput>& side, Source& source, const SelectionText& text,
               std::string_view flag_prefix, std::string name) const {
    ASSIGN_OR_RETURN(Selection selection, ResolveSelection(source, text, flag_prefix, now_));
    side.push_back({&source, std::move(selection), std::move(name)});
    return {};
  }

  Result<int> ApplyGates(const Diff& diff) const {
    if ((fail_above_ || fail_overall_) && !diff.overall.has_interval()) {
      return Fail("a gate cannot work without sample counts; give several profiles a side");
    }
    int status = kExitOk;
    if (const auto grown = RowsGrownBy(diff, fail_above_.value_or(INFINITY)); !grown.empty()) {
      LogError("--fail-above {}: {} grew by {} of the total{}", FormatShare(*fail_above_),
               grown.front()->name, FormatShare(grown.front()->impact),
               grown.size() > 1 ? fmt::format(", and {} more did", grown.size() - 1) : "");
      status = kExitGate;
    }
    if (fail_overall_ && diff.overall.low > 0 && diff.overall.value > *fail_overall_) {
      LogError("--fail-overall {}: the total changed by {} ({})", FormatShare(*fail_overall_),
               FormatChange(diff.overall.value), FormatChangeRange(diff.overall));
      status = kExitGate;
    }
    return status;
  }

  std::vector<std::string> sources_;
  std::vector<std::string> versus_;
  ReadingFlags reading_;
  SelectionText base_;
  DiffOptions options_;
  std::optional<double> fail_above_;
  std::optional<double> fail_overall_;
  int rows_ = 20;
  bool markdown_ = false;

  Time now_ = Now();  // One for both sides, so that "--base-to 1h --from 1h" meet exactly.
  std::vector<std::shared_ptr<Source>> open_;
  std::vector<DiffInput> base_inputs_;
  std::vector<DiffInput> next_inputs_;
};

const Registration<DiffCommand> kRegistration;

}  // namespace
}  // namespace pilotlight
