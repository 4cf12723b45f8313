#include "server/pyroscope/flame_levels.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "analysis/call_tree.h"
#include "server/pyroscope/selection.h"

namespace pilotlight::pyroscope {
namespace {

// One value for the left side of a diff, and one for the right or only side.
using Sides = std::array<Int128, 2>;

TreeOptions OptionsFor(std::int64_t max_nodes) {
  constexpr std::int64_t kDefault = 8192;
  constexpr std::int64_t kMaxNodes = 1 << 20;
  TreeOptions options;
  options.max_nodes = max_nodes == 0  ? kDefault
                      : max_nodes < 0 ? kMaxNodes
                                      : std::min(max_nodes, kMaxNodes);
  return options;
}

class Layout {
 public:
  Layout(const CallTree& tree, bool diff) : first_side_(diff ? 0 : 1) {
    graph_.names = {"total"};
    std::vector<std::int64_t> positions(tree.names.size());
    for (const CallTree::Node& node : tree.nodes) {
      while (open_.size() > node.depth) Close();
      if (node.depth > 0 && positions[node.name] == 0) {
        positions[node.name] = AddName(tree.names[node.name]);
      }
      Open({node.base_total, node.total.sum}, {node.base_self, node.self},
           node.depth == 0 ? 0 : positions[node.name]);
    }
    for (std::size_t side = first_side_; side < 2; ++side) {
      graph_.totals.push_back(Saturate(open_.front().end[side]));
    }
    while (!open_.empty()) Close();
  }

  FlameLevels Take() { return std::move(graph_); }

 private:
  // A node whose children are being placed.
  struct Parent {
    Sides next;
    Sides end;
  };

  std::int64_t AddName(std::string name) {
    graph_.names.push_back(std::move(name));
    return std::ssize(graph_.names) - 1;
  }

  void Open(Sides total, Sides self, std::int64_t name) {
    const std::size_t depth = open_.size();
    if (depth == graph_.levels.size()) {
      graph_.levels.emplace_back();
      level_ends_.emplace_back();
    }
    std::vector<std::int64_t>& level = graph_.levels[depth];
    Parent node{};
    for (std::size_t side = first_side_; side < 2; ++side) {
      const Int128 start = depth == 0 ? 0 : open_.back().next[side];
      level.push_back(Saturate(start - level_ends_[depth][side]));
      level.push_back(Saturate(total[side]));
      level.push_back(Saturate(self[side]));
      graph_.max_self = std::max(graph_.max_self, level.back());
      node.next[side] = start + self[side];
      node.end[side] = level_ends_[depth][side] = start + total[side];
    }
    level.push_back(name);
    if (depth > 0) open_.back().next = node.end;
    open_.push_back(node);
  }

  void Close() {
    const auto [next, end] = open_.back();
    if (next != end) {
      if (other_ == 0) other_ = AddName("other");
      const Sides rest{end[0] - next[0], end[1] - next[1]};
      Open(rest, rest, other_);
      open_.pop_back();
    }
    open_.pop_back();
  }

  const std::size_t first_side_;
  FlameLevels graph_;
  std::vector<Parent> open_;
  std::vector<Sides> level_ends_;
  std::int64_t other_ = 0;
};

}  // namespace

FlameLevels FlameLevels::Of(const Profile& profile, std::int64_t max_nodes) {
  return Layout(BuildTree(profile, OptionsFor(max_nodes)), /*diff=*/false).Take();
}

FlameLevels FlameLevels::OfDiff(const Profile& left, const Profile& right, std::int64_t max_nodes) {
  const CallTree tree = BuildTree(StackTable::Of(left, right), OptionsFor(max_nodes));
  return Layout(tree, /*diff=*/true).Take();
}

std::int64_t FlameLevels::Total() const {
  return Saturate(std::accumulate(totals.begin(), totals.end(), Int128{0}));
}

}  // namespace pilotlight::pyroscope
