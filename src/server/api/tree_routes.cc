// The routes behind flame graphs and comparisons. Zooming and searching ask about the same samples
// again and again, so requests that name one `snapshot` share a single read of them.

#include <array>

#include "analysis/call_tree.h"
#include "analysis/diff/diff.h"
#include "analysis/statistics/intervals.h"
#include "base/text.h"
#include "server/api/api.h"

namespace pilotlight::api {
namespace {

using TableReader = Result<StackTable> (*)(const Call&);

// Every parameter that a table depends on.
constexpr auto kTableParameters = std::to_array<std::string_view>(
    {"snapshot", "file", "type", "where", "from", "to", "focus", "ignore", "fold", "base_file",
     "base_where", "base_from", "base_to", "scale"});

Result<StackTable> ReadOneSide(const Call& call) {
  ASSIGN_OR_RETURN(const Subject subject, call.Select());
  ASSIGN_OR_RETURN(const Profile profile, ReadFunctions(subject.source(), subject.selection));
  StackTable table = StackTable::Of(profile);
  if (table.rows.empty()) table.notes.push_back(ExplainEmpty(subject.source(), subject.selection));
  return table;
}

Result<Diff> Compare(const Call& call, const Subject& base, const Subject& next, Grouping by) {
  DiffOptions options{.by = std::move(by)};
  if (const std::string scale = call.Text("scale"); !scale.empty()) {
    ASSIGN_OR_RETURN(options.scale, ParseScale(scale));
  }
  const DiffInput base_input{&base.source(), base.selection, "the base"};
  const DiffInput next_input{&next.source(), next.selection, "the new side"};
  return QueryDiff({&base_input, 1}, {&next_input, 1}, options);
}

Result<StackTable> ReadBothSides(const Call& call) {
  ASSIGN_OR_RETURN(const Subject next, call.Select());
  ASSIGN_OR_RETURN(const Subject base, call.SelectBase());
  ASSIGN_OR_RETURN(const Diff diff, Compare(call, base, next, {}));
  ASSIGN_OR_RETURN(const Profile base_profile, ReadFunctions(base.source(), base.selection));
  ASSIGN_OR_RETURN(const Profile next_profile, ReadFunctions(next.source(), next.selection));
  StackTable table = StackTable::Of(base_profile, next_profile);
  table.base_factor = diff.factor;
  for (const Diff::Row& row : diff.rows) {
    if (row.verdict != Verdict::kUnclear) table.changed.push_back(row.name);
  }
  return table;
}

Result<std::shared_ptr<const StackTable>> TableOf(const Call& call, TableReader read) {
  ASSIGN_OR_RETURN(const bool fold, call.Flag("fold"));
  JsonWriter parts;
  parts.Write(read == ReadOneSide);
  for (const std::string_view name : kTableParameters) parts.Write(call.Text(name));
  const std::string key = parts.Take();
  const bool keep = !call.Text("snapshot").empty();

  auto shared = std::make_shared<SharedTable>();
  if (keep) shared = call.context.tables.Keep(key, shared, 0);
  const std::lock_guard lock(shared->mutex);
  if (!shared->table) {
    ASSIGN_OR_RETURN(StackTable table, read(call));
    if (fold) table.FoldRecursion();
    shared->table = std::make_shared<const StackTable>(std::move(table));
    if (keep) call.context.tables.Keep(key, shared, shared->table->MemoryBytes());
  }
  return shared->table;
}

Result<TreeOptions> TreeOptionsOf(const Call& call) {
  TreeOptions options{.function = call.Text("function")};
  if (const std::string node = call.Text("node"); !node.empty()) {
    options.node = ParseNumber<std::uint64_t>(node, 16);
    if (!options.node) {
      return Fail(ErrorCode::kUsage, "node: '{}' is not a node's id; take one from a tree", node);
    }
  }
  ASSIGN_OR_RETURN(options.inverted, call.Flag("inverted"));
  ASSIGN_OR_RETURN(options.skip, call.Count("skip"));
  ASSIGN_OR_RETURN(options.children, call.Count("children"));
  ASSIGN_OR_RETURN(options.max_nodes, call.Count("max_nodes", 10'000));
  ASSIGN_OR_RETURN(options.max_depth, call.Count("max_depth"));
  ASSIGN_OR_RETURN(const std::optional<double> min_share, call.Number("min_share"));
  options.min_share = min_share.value_or(0);
  return options;
}

Answer ReplyWithTree(const Call& call, TableReader read) {
  ASSIGN_OR_RETURN(const TreeOptions options, TreeOptionsOf(call));
  ASSIGN_OR_RETURN(const auto table, TableOf(call, read));
  return net::Response::Json(ToJson(BuildTree(*table, options)));
}

}  // namespace

Answer TreeRoute(const Call& call) { return ReplyWithTree(call, ReadOneSide); }

Answer DiffTreeRoute(const Call& call) { return ReplyWithTree(call, ReadBothSides); }

Answer DiffRoute(const Call& call) {
  ASSIGN_OR_RETURN(const Subject next, call.Select());
  ASSIGN_OR_RETURN(const Subject base, call.SelectBase());
  ASSIGN_OR_RETURN(const Grouping by, call.By());
  ASSIGN_OR_RETURN(const std::size_t limit, call.Count("n"));
  ASSIGN_OR_RETURN(Diff diff, Compare(call, base, next, by));
  std::size_t unclear = 0;
  std::erase_if(diff.rows, [&](const Diff::Row& row) {
    return limit != 0 && row.verdict == Verdict::kUnclear && ++unclear > limit;
  });
  return net::Response::Json(ToJson(diff));
}

Answer SearchRoute(const Call& call) {
  RETURN_IF_ERROR(call.Required("pattern"));
  ASSIGN_OR_RETURN(const Pattern pattern, call.Regex("pattern"));
  ASSIGN_OR_RETURN(const auto table, TableOf(call, ReadOneSide));
  const Value matched = table->Matching(pattern);
  JsonWriter json;
  json.BeginObject().Key("matched").WriteDecimal(matched.sum, table->type.scale);
  json.Key("total").WriteDecimal(table->total.sum, table->type.scale);
  WriteJson(json.Key("share"), EstimateShare(matched, table->total));
  return net::Response::Json(json.EndObject().Take());
}

}  // namespace pilotlight::api
