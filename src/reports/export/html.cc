#include "reports/export/html.h"

#include "analysis/own/code_shares.h"
#include "analysis/own/keep_own.h"
#include "base/text.h"
#include "page/assets.h"
#include "query/stacks.h"
#include "reports/check/report.h"
#include "reports/json.h"
#include "reports/top/report.h"
#include "reports/tree/report.h"

namespace pilotlight {
namespace {

struct View {
  CallTree tree;
  Top top;
};

View ViewOf(const Profile& profile) {
  // About 25 MB, past which a browser is slow to open the file.
  constexpr std::size_t kMaxNodes = 250'000;
  View view{BuildTree(profile, {.max_nodes = kMaxNodes}), ComputeTop(profile)};
  if (view.tree.nodes.size() == kMaxNodes) {
    view.tree.notes.push_back(
        fmt::format("this report holds the {} largest frames; 'pilotlight view' has all",
                    FormatCount(kMaxNodes)));
  }
  return view;
}

void DescribeView(FieldVisitor& fields, View& view) {
  fields.Object("tree", "", [&] { DescribeTree(fields, view.tree); });
  fields.Object("top", "", [&] { DescribeTop(fields, view.top); });
}

}  // namespace

Result<Exported> WriteHtmlReport(Querier& querier, const Selection& selection, std::string title) {
  ASSIGN_OR_RETURN(Check check, QueryCheck(querier, selection));
  ASSIGN_OR_RETURN(const auto stacks, ReadStacks(querier, selection));
  View whole = ViewOf(stacks->profile);
  View own = ViewOf(KeepOwnFrames(stacks->profile, selection.own));
  bool only_own = selection.own.only || MeasureCode(stacks->profile, selection.own).IsBuried();
  const std::string json = ToJson([&](FieldVisitor& fields) {
    fields.Field("title", title);
    DescribeView(fields, whole);
    fields.Object("own", "", [&] { DescribeView(fields, own); });
    fields.Field("only_own", only_own);
    fields.Object("check", "", [&] { DescribeCheck(fields, check); });
  });
  // The head ends inside a script element. The writer escapes '<', so no name can close it.
  return Exported{pilotlight_report_head_html + json + "</script>\n",
                  stacks->profile.rows.empty() ? check.notes : stacks->profile.notes};
}

}  // namespace pilotlight
