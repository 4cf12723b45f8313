#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/estimate.h"
#include "analysis/stack_table.h"

namespace pilotlight {

struct TreeOptions {
  bool inverted = false;  // Innermost functions first, with their callers below them.
  // If set, the tree is rooted at this function, merged from wherever it is called: its callees,
  // or if inverted its callers. In a recursion those are the callees of its innermost call, and the
  // callers of its outermost.
  std::string function;

  // The id of the node to zoom to. The limits apply below it, so that zooming brings back what was
  // trimmed. The tree still starts at its root, and holds the node's ancestors and their larger
  // siblings.
  std::optional<std::uint64_t> node;
  // If `children` is set, the zoom is to that many children of the node, after its `skip` largest.
  // They and the skipped ones are there whatever the limits.
  std::size_t skip = 0;
  std::size_t children = 0;

  double min_share = 0;       // Nodes below this share of the zoom are trimmed.
  std::size_t max_nodes = 0;  // The smallest nodes beyond this many are trimmed; zero for no limit.
  std::size_t max_depth = 0;  // Zero for no limit.
};

// Stacks merged by their common beginnings, for flame graphs. Trimming changes no value, and takes
// a node's smallest children first.
struct CallTree {
  struct Node {
    std::uint64_t id = 0;  // A hash of the names on its path, so the same in every tree.
    std::uint32_t depth = 0;
    std::uint32_t name = 0;  // Position in `names`.
    FrameKind kind = FrameKind::kNamed;
    bool inlined = false;  // On every stack through this node.
    bool library = false;  // Likewise.
    Int128 self = 0;
    Value total;  // Self, the children, and what was trimmed.
    Int128 trimmed = 0;

    // Only in a comparison.
    Int128 base_self = 0;
    Int128 base_total = 0;
    Int128 base_trimmed = 0;
    // What the functions that changed add here, after scaling; zero if that is within noise.
    double change = 0;
  };

  ProfileType type;
  TimeRange range = TimeRange::None();
  Value total;                       // Of the whole profile, whatever the root.
  std::optional<Int128> base_total;  // Likewise; set in a comparison.
  double base_factor = 1;
  std::vector<std::string> names;
  // Depth first, siblings by name. The first, at depth zero, is "all" or the options' function.
  std::vector<Node> nodes;
  std::vector<std::string> notes;
};

// The work grows with the nodes that are kept, not with those that are trimmed.
CallTree BuildTree(const StackTable& table, const TreeOptions& options = {});
// A gauge must have no time blocks.
CallTree BuildTree(const Profile& profile, const TreeOptions& options = {});

// The node's share of the whole profile. Its interval holds sampling error alone.
Estimate ShareOf(const CallTree& tree, const CallTree::Node& node);

}  // namespace pilotlight
