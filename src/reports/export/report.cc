#include "reports/export/report.h"

#include "analysis/own/keep_own.h"
#include "base/text.h"
#include "query/explain_empty.h"
#include "query/stacks.h"
#include "reports/export/html.h"

namespace pilotlight {
namespace {

// Reads the selection in as much detail as the format holds.
Result<Exported> WriteProfile(Querier& querier, const Selection& selection,
                              const OutputFormat& format, const std::string& title) {
  Split split{.all_labels = format.detail != OutputFormat::Detail::kStacks};
  ASSIGN_OR_RETURN(const Profile totals, querier.Totals(selection.Unfiltered()));
  const bool has_times = totals.type.aggregation == Aggregation::kSum;
  if (has_times && format.detail == OutputFormat::Detail::kLabelsAndTime) {
    // Each sample keeps its own time up to an hour or so; longer ranges get coarser.
    constexpr std::int64_t kMaxBlocks = 4'000'000;
    split.step = 1ms * (1 + totals.range.length() / (1ms * kMaxBlocks));
  } else if (has_times && format.detail == OutputFormat::Detail::kLabels) {
    // Bursts widen intervals, so without the blocks these would be narrower when read back.
    ASSIGN_OR_RETURN(split.step, FindBlockStep(querier, selection.Unfiltered()));
  }
  Result<Profile> merged = querier.Merge(selection, split);
  if (!merged && merged.error().code == ErrorCode::kTooLarge && split.step > 0ns &&
      format.detail == OutputFormat::Detail::kLabels) {
    merged = querier.Merge(selection, {.all_labels = true});
  }
  ASSIGN_OR_RETURN(Profile profile, std::move(merged));
  if (selection.own.only) profile = KeepOwnFrames(profile, selection.own);
  ASSIGN_OR_RETURN(Exported exported, format.write(profile, {title}));
  exported.notes.insert(exported.notes.begin(), profile.notes.begin(), profile.notes.end());
  if (profile.rows.empty()) exported.notes.push_back(ExplainEmpty(querier, selection));
  return exported;
}

// As on the page: idle threads would fill a report of waits, so they must be asked for.
Result<Selection> WithoutIdleWaits(const Querier& querier, const Selection& selection) {
  ASSIGN_OR_RETURN(const ProfileType type, querier.TypeOf(selection));
  const bool has_idle = type.name == "offcpu" || type.name == "wall";
  if (!has_idle || selection.selector.Mentions("wait")) return selection;
  return selection.With(Matcher::NotEqual("wait", "idle"));
}

// Names all that was left out, since the file travels without the command that made it.
std::string TitleOf(std::string title, const Selection& selection) {
  if (!selection.selector.matchers.empty()) {
    title += (title.empty() ? "" : " ") + selection.selector.ToString();
  }
  if (title.empty()) title = "All services";
  const auto& [focus, ignore] = selection.filter;
  for (const Pattern& each : focus) title += fmt::format(", only stacks with {}", each.text());
  for (const Pattern& each : ignore) title += fmt::format(", no stacks with {}", each.text());
  return title;
}

}  // namespace

const OutputFormats& ExportFormats() {
  static const OutputFormats formats{{"html", ".html", "text/html"}};
  return formats;
}

void ExportReport::DeclareOptions(Flags& flags) {
  const std::vector<std::string> names = ExportFormats().Names();
  flags
      .AddParsed("--format", "FORMAT",
                 JoinText(names, ", ") + "; a command goes by the file's extension if not given",
                 format_, [](const std::string& name) { return ExportFormats().Named(name); })
      .words = JoinText(names, " ");
  flags.Add("--title", "TEXT", "For the formats that show one", title_).url_only = true;
}

Result<Exported> ExportReport::Compute(const Input& input, ReportContext&) {
  if (format_ == nullptr) return Fail(ErrorCode::kUsage, "export needs the parameter 'format'");
  const auto& [querier, selection, source_title] = input;
  const std::string name = title_.empty() ? std::string(source_title) : title_;
  if (format_->write != nullptr) {
    return WriteProfile(querier, selection, *format_, TitleOf(name, selection));
  }
  ASSIGN_OR_RETURN(const Selection shown, WithoutIdleWaits(querier, selection));
  return WriteHtmlReport(querier, shown, TitleOf(name, shown));
}

}  // namespace pilotlight
