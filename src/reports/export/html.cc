#include "reports/export/html.h"

#include "base/text.h"
#include "page/assets.h"
#include "query/stacks.h"
#include "reports/check/report.h"
#include "reports/json.h"
#include "reports/top/report.h"
#include "reports/tree/report.h"

namespace pilotlight {

Result<Exported> WriteHtmlReport(Querier& querier, const Selection& selection, std::string title) {
  // About 25 MB, past which a browser is slow to open the file.
  constexpr std::size_t kMaxNodes = 250'000;
  ASSIGN_OR_RETURN(Check check, QueryCheck(querier, selection));
  ASSIGN_OR_RETURN(const auto stacks, ReadStacks(querier, selection));
  CallTree tree = BuildTree(stacks->profile, {.max_nodes = kMaxNodes});
  if (tree.nodes.size() == kMaxNodes) {
    tree.notes.push_back(
        fmt::format("this report holds the {} largest frames; 'pilotlight view' has all",
                    FormatCount(kMaxNodes)));
  }
  Top top = ComputeTop(stacks->profile);
  const std::string json = ToJson([&](FieldVisitor& fields) {
    fields.Field("title", title);
    fields.Object("tree", "", [&] { DescribeTree(fields, tree); });
    fields.Object("top", "", [&] { DescribeTop(fields, top); });
    fields.Object("check", "", [&] { DescribeCheck(fields, check); });
  });
  // The head ends inside a script element. The writer escapes '<', so no name can close it.
  return Exported{pilotlight_report_head_html + json + "</script>\n",
                  stacks->profile.rows.empty() ? check.notes : stacks->profile.notes};
}

}  // namespace pilotlight
