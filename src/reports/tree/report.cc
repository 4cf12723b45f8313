#include "reports/tree/report.h"

#include "analysis/own/keep_own.h"
#include "analysis/statistics/intervals.h"
#include "base/text.h"
#include "profile/stack_reader.h"
#include "query/explain_empty.h"
#include "query/stacks.h"

namespace pilotlight {
namespace {

Result<std::uint64_t> ParseNode(std::string_view text) {
  if (const auto node = ParseNumber<std::uint64_t>(text, 16)) return *node;
  return Fail(ErrorCode::kUsage, "'{}' is not a node's id; take one from a tree", text);
}

Result<double> ParseFraction(std::string_view text) {
  if (const auto number = ParseNumber<double>(text); number && *number >= 0) return *number;
  return Fail(ErrorCode::kUsage, "'{}' is not a number from 0 up, such as 0.001", text);
}

// Zooming and searching ask about the same stacks again and again, so their table is cached too.
Result<std::shared_ptr<const StackTable>> TableOf(const ReportContext::Input& input, bool fold) {
  const OwnCode& own = input.selection.own;
  const std::string key = fmt::format("table {} {} {}", input.selection.Key(), own.Key(), fold);
  return input.querier.Cached<StackTable>(key, [&]() -> Result<StackTable> {
    ASSIGN_OR_RETURN(const auto stacks, ReadStacks(input.querier, input.selection));
    StackTable table = own.only ? StackTable::Of(KeepOwnFrames(stacks->profile, own))
                                : StackTable::Of(stacks->profile);
    if (table.rows.empty()) table.notes.push_back(ExplainEmpty(input.querier, input.selection));
    if (fold) table.FoldRecursion();
    return table;
  });
}

// Holds the profiles of one side's runs.
struct Runs {
  std::vector<std::shared_ptr<const Stacks>> held;
  std::vector<const Profile*> profiles;
};

Result<Runs> ReadRuns(const Comparison::Side& side) {
  Runs runs;
  for (const auto& [querier, selection, title] : side) {
    ASSIGN_OR_RETURN(auto stacks, ReadStacks(querier, selection));
    if (selection.own.only) {
      stacks = std::make_shared<const Stacks>(KeepOwnFrames(stacks->profile, selection.own));
    }
    runs.profiles.push_back(&stacks->profile);
    runs.held.push_back(std::move(stacks));
  }
  return runs;
}

Result<StackTable> ReadBothSides(const Comparison& sides, Scale scale, bool fold) {
  ASSIGN_OR_RETURN(const Diff diff, sides.Compute({.scale = scale}));
  ASSIGN_OR_RETURN(const Runs base, ReadRuns(sides.base));
  ASSIGN_OR_RETURN(const Runs next, ReadRuns(sides.next));
  StackTable table = StackTable::OfRuns(base.profiles, next.profiles);
  table.base_factor = diff.factor;
  for (const Diff::Row& row : diff.rows) {
    if (row.verdict != Verdict::kUnclear) table.changed.push_back(row.name);
  }
  if (fold) table.FoldRecursion();
  return table;
}

void DescribeNodes(FieldVisitor& fields, CallTree& tree) {
  using Node = CallTree::Node;
  const auto column = [&tree](auto cell) { return Column(tree.nodes, cell); };
  // More digits than anyone reads would double the size of the answer.
  const auto share = [&](double Estimate::* end) {
    return column([&](const Node& node) {
      const double rounded = std::round(ShareOf(tree, node).*end * 1e6) / 1e6;
      return std::isnan(rounded) ? std::nullopt : std::optional(rounded);
    });
  };
  fields.Field("id", column([](const Node& node) { return fmt::format("{:x}", node.id); }),
               "The same for the same path of names, in every answer");
  fields.Field("depth", column(&Node::depth));
  fields.Field("name", column(&Node::name),
               "The root's depth is 0; a name is a position in `names`");
  fields.Choices("kind", column(&Node::kind), kFrameKindNames, "As in `top`");
  fields.Field("inlined", column(&Node::inlined));
  fields.Field("library", column(&Node::library), "True if so on every stack through the node");
  fields.Field("self", column(&Node::self));
  fields.Field("total", column([](const Node& node) { return node.total.sum; }));
  fields.Field("trimmed", column(&Node::trimmed),
               "The total is self, the children's totals and what was trimmed");
  fields.Field("samples", column([](const Node& node) { return SamplesOf(node.total); }));
  fields.Field("low", share(&Estimate::low));
  fields.Field("high", share(&Estimate::high),
               "The observations, and the 95% interval of the node's share of the whole");
  const bool compared = tree.base_total.has_value();
  fields.FieldIf(compared, "base_self", column(&Node::base_self));
  fields.FieldIf(compared, "base_total", column(&Node::base_total));
  fields.FieldIf(compared, "base_trimmed", column(&Node::base_trimmed), "In a comparison");
  fields.FieldIf(compared, "change",
                 column([&](const Node& node) { return node.change * InUnit(1, tree.type); }),
                 "What the functions that `diff` calls `more` or `less` add below the node; 0 "
                 "where even that is within noise");
}

}  // namespace

void TreeParameters::Declare(Flags& flags) {
  flags.AddCount("--max-nodes", "COUNT", "Trim the smallest nodes beyond these; 0 for all (10,000)",
                 max_nodes);
  flags.AddParsed("--min-share", "SHARE", "Trim nodes below this share of the zoom, such as 0.001",
                  min_share, ParseFraction);
  flags.AddCount("--max-depth", "COUNT", "Trim nodes below this depth", max_depth);
  flags.AddParsed("--node", "ID",
                  "Zoom to this node. The limits apply below it; its ancestors and their larger "
                  "siblings come too",
                  node, ParseNode);
  flags.AddCount("--children", "COUNT", "Zoom to this many of that node's children", children);
  flags.AddCount("--skip", "COUNT", "After this many of its largest", skip);
  flags.AddSwitch("--inverted", "Innermost functions first", inverted);
  flags.AddSwitch("--fold",
                  "Where a function calls itself, directly or not, keep only its innermost call",
                  fold);
  flags.Add("--function", "NAME",
            "Root the tree at this function: its callees, or if inverted its callers", function);
}

void DescribeTree(FieldVisitor& fields, CallTree& tree) {
  fields.Type(tree.type);
  fields.Field("total", tree.total.sum);
  fields.Field("samples", SamplesOf(tree.total));
  fields.Range(tree.range, "Of the whole profile, whatever the root");
  fields.FieldIfSet("base_total", tree.base_total);
  fields.FieldIf(
      tree.base_total.has_value(), "base_factor", tree.base_factor,
      "In a comparison: the base's total, and what it is multiplied by before it is compared");
  fields.Notes(tree.notes);
  fields.Field("names", tree.names, "Of the functions");
  fields.Object(
      "nodes",
      "An array for each column. Nodes come depth first, siblings by name, after the root `all`",
      [&] { DescribeNodes(fields, tree); });
}

void TreeReport::DeclareOptions(Flags& flags) { tree_.Declare(flags); }
void TreeReport::Describe(FieldVisitor& fields) { DescribeTree(fields, result_); }

Result<CallTree> TreeReport::Compute(const Input& input, ReportContext&) {
  ASSIGN_OR_RETURN(const auto table, TableOf(input, tree_.fold));
  return BuildTree(*table, tree_);
}

void DiffTreeReport::DeclareOptions(Flags& flags) {
  tree_.Declare(flags);
  base_.Declare(flags);
  DeclareScale(flags, scale_);
}

void DiffTreeReport::Describe(FieldVisitor& fields) { DescribeTree(fields, result_); }

Result<CallTree> DiffTreeReport::Compute(const Input& input, ReportContext& context) {
  ASSIGN_OR_RETURN(const Comparison sides, Comparison::Open(input, selection_, base_, context));
  const std::string key =
      fmt::format("both {} {} {} {:?} {:?} {:?} {} {}", sides.next.front().selection.Key(),
                  sides.base.front().selection.Key(), input.selection.own.Key(), base_.given.file,
                  JoinText(base_.extra_files, " "), JoinText(base_.base_extra_files, " "),
                  Index(scale_), tree_.fold);
  ASSIGN_OR_RETURN(const auto table, input.querier.Cached<StackTable>(key, [&] {
    return ReadBothSides(sides, scale_, tree_.fold);
  }));
  return BuildTree(*table, tree_);
}

void SearchReport::DeclareOptions(Flags& flags) {
  flags
      .AddParsed("--pattern", "REGEX", "What a function's name must match in part", pattern_,
                 Pattern::Compile)
      .required = true;
}

Result<Matches> SearchReport::Compute(const Input& input, ReportContext&) {
  ASSIGN_OR_RETURN(const auto table, TableOf(input, /*fold=*/false));
  return Matches{table->type, table->Matching(pattern_), table->total};
}

void SearchReport::Describe(FieldVisitor& fields) {
  fields.Type(result_.type);
  fields.Field("matched", result_.matched.sum);
  fields.Field("total", result_.total.sum);
  fields.Field("share", EstimateShare(result_.matched, result_.total),
               "Their sum, the selection's, and an estimate of the ratio");
}

}  // namespace pilotlight
