#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/estimate.h"
#include "analysis/selection.h"

namespace pilotlight {

struct TreeOptions {
  bool inverted = false;  // Innermost functions first, with their callers below them.
  // Names from the root down. Only the subtree under this path is returned, and limits apply to
  // it, so zooming in brings back what was trimmed.
  std::vector<std::string> path;
  // If set, the tree is rooted at this function, merged from wherever it is called: its callees,
  // or if inverted its callers. `path` then starts with it.
  std::string function;
  double min_share = 0;       // Nodes below this share of the subtree are trimmed.
  std::size_t max_nodes = 0;  // The smallest nodes beyond this many are trimmed; zero for no limit.
};

// Stacks merged by their common beginnings, for flame graphs. Trimming changes no value.
struct CallTree {
  struct Node {
    std::uint32_t depth = 0;
    std::uint32_t name = 0;  // Position in `names`.
    FrameKind kind = FrameKind::kNamed;
    bool inlined = false;  // On every stack through this node.
    Int128 self = 0;
    Value total;  // Self, the children, and what was trimmed.
    Int128 trimmed = 0;
    Int128 base_self = 0;  // Only in a comparison.
    Int128 base_total = 0;
  };

  ProfileType type;
  TimeRange range = TimeRange::None();
  Value total;                       // Of the whole profile, whatever the path.
  std::optional<Int128> base_total;  // Likewise; set in a comparison.
  std::vector<std::string> names;
  // Depth first, siblings by name. The first, at depth zero, is the path's end, or else "all".
  // Never empty: a path that no stack takes has a total of zero.
  std::vector<Node> nodes;
  std::vector<std::string> notes;
};

// A gauge must have no time blocks.
CallTree BuildTree(const Profile& profile, const TreeOptions& options = {});
// The union of both trees, with each side's values as measured. The types must have one unit.
CallTree CompareTrees(const Profile& base, const Profile& profile, const TreeOptions& options = {});

Result<CallTree> QueryTree(Source& source, const Selection& selection,
                           const TreeOptions& options = {});

// The node's share of the whole profile. Its interval holds sampling error alone.
Estimate ShareOf(const CallTree& tree, const CallTree::Node& node);

// {"type", "unit", "total", "samples", "from", "to", "notes", "names": [...], "nodes": {...}}.
// "nodes" holds one array per column: "depth", "name" (a position in "names"), "kind", "inlined",
// "self", "total", "trimmed", "samples", and "low" and "high" of the node's share. A comparison
// adds "base_total" to the object, and the columns "base_self" and "base_total".
void WriteJson(JsonWriter& json, const CallTree& tree);

}  // namespace pilotlight
