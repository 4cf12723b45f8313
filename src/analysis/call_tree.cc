#include "analysis/call_tree.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <set>

#include "analysis/statistics/intervals.h"
#include "base/hash.h"

namespace pilotlight {
namespace {

using Entry = StackTable::Entry;

constexpr std::uint32_t kNone = UINT32_MAX;
constexpr double kNoiseLimit = 1.96;  // In standard errors.

// Short enough for a URL, and long enough for millions of nodes.
std::uint64_t ChildId(std::uint64_t parent, std::uint64_t name_hash) {
  return MixHash(parent + 1, name_hash) >> 12;
}

// Grows the tree from its root, largest node first. Each node owns a run of the stacks; opening it
// sorts that run by the next function. So what is trimmed is never built.
class TreeBuilder {
 public:
  TreeBuilder(const StackTable& table, const TreeOptions& options)
      : table_(table),
        options_(options),
        stride_(options.inverted ? -1 : 1),
        child_of_(table.names.size(), kNone) {
    const std::set<std::string_view> changed(table.changed.begin(), table.changed.end());
    for (const std::string& name : table.names) {
      hashes_.push_back(Hash64(name));
      changed_.push_back(changed.contains(name));
    }
    PlantRoot();
  }

  CallTree Build() && {
    CallTree tree{table_.type, table_.range, table_.total, table_.base_total, table_.base_factor};
    tree.notes = table_.notes;
    const std::optional<std::uint32_t> zoom = Descend();
    if (!zoom) tree.notes.emplace_back("no stack leads to that node, so this is the whole tree");
    Grow(zoom.value_or(0));
    CopyKept(tree);
    return tree;
  }

 private:
  // What is left of one stack.
  struct Cursor {
    std::size_t next = 0;  // Position in the table's entries.
    std::uint32_t left = 0;
    std::uint32_t row = 0;
  };

  struct Branch {
    CallTree::Node node;  // Its name is the table's.
    double size = 0;
    double change_variance = 0;
    std::uint32_t first_cursor = 0;
    std::uint32_t cursor_count = 0;
    // Children are consecutive and largest first, and the kept ones come first.
    std::uint32_t first_child = 0;
    std::uint32_t child_count = 0;
    std::uint32_t kept_children = 0;
    bool opened = false;
  };

  Entry Take(Cursor& cursor) const {
    --cursor.left;
    return table_.entries[std::exchange(cursor.next, cursor.next + stride_)];
  }

  void PlantRoot() {
    const bool rooted = !options_.function.empty();
    const auto function = std::ranges::find(table_.names, options_.function) - table_.names.begin();
    Branch root{.node = {.name = kNone}};
    for (std::uint32_t at = 0; at < table_.rows.size(); ++at) {
      const StackTable::Row& row = table_.rows[at];
      Cursor cursor{options_.inverted ? row.first + row.size - 1 : row.first, row.size, at};
      bool found = !rooted;
      // Past the last of its frames, or a recursive function would be its own only neighbour.
      for (Cursor ahead = cursor; rooted && ahead.left > 0;) {
        if (Take(ahead).function != function) continue;
        cursor = ahead;
        found = true;
      }
      if (!found) continue;
      cursors_.push_back(cursor);
      AddStack(root, cursor);
    }
    branches_.push_back(root);
  }

  void AddStack(Branch& branch, const Cursor& cursor) const {
    const StackTable::Row& row = table_.rows[cursor.row];
    CallTree::Node& node = branch.node;
    const double factor = row.is_base ? -table_.base_factor : 1;
    // Nearly every sum fits, and converting the wide type is a call.
    const auto narrow = static_cast<std::int64_t>(row.value.sum);
    const double amount = factor * (narrow == row.value.sum ? static_cast<double>(narrow)
                                                            : static_cast<double>(row.value.sum));
    ++branch.cursor_count;
    branch.size += std::abs(amount);
    if (row.is_base) {
      node.base_total += row.value.sum;
    } else {
      node.total += row.value;
    }
    if (cursor.left == 0) (row.is_base ? node.base_self : node.self) += row.value.sum;
    if (!table_.changed.empty() && changed_[table_.StackOf(row).back().function]) {
      node.change += amount;
      branch.change_variance += row.value.variance * factor * factor;
    }
  }

  // Sums the run's stacks by their next function, and moves each cursor past it.
  std::vector<Branch> SumChildren(const CallTree::Node& parent, std::span<Cursor> run) {
    std::vector<Branch> children;
    scratch_.clear();
    for (Cursor cursor : run) {
      if (cursor.left == 0) continue;
      const Entry entry = Take(cursor);
      std::uint32_t& child = child_of_[entry.function];
      if (child == kNone) {
        child = children.size();
        children.push_back({{ChildId(parent.id, hashes_[entry.function]), parent.depth + 1,
                             entry.function, static_cast<FrameKind>(entry.kind), true, true}});
      }
      children[child].node.inlined &= entry.inlined;
      children[child].node.library &= entry.library;
      AddStack(children[child], cursor);
      scratch_.emplace_back(child, cursor);
    }
    for (const Branch& child : children) child_of_[child.node.name] = kNone;
    return children;
  }

  void Open(std::uint32_t at) {
    Branch& parent = branches_[at];
    if (std::exchange(parent.opened, true)) return;
    std::vector<Branch> children = SumChildren(
        parent.node, std::span(cursors_).subspan(parent.first_cursor, parent.cursor_count));

    std::vector<std::uint32_t> ends;
    for (std::uint32_t first = parent.first_cursor; Branch & child : children) {
      child.first_cursor = std::exchange(first, first + child.cursor_count);
      ends.push_back(child.first_cursor);
    }
    for (const auto& [child, cursor] : scratch_) cursors_[ends[child]++] = cursor;

    std::ranges::sort(children, {}, [this](const Branch& child) {
      return std::pair(-child.size, NameOf(child));
    });
    parent.first_child = branches_.size();
    parent.child_count = children.size();
    branches_.insert(branches_.end(), children.begin(), children.end());
  }

  std::string_view NameOf(const Branch& branch) const {
    if (branch.node.name != kNone) return table_.names[branch.node.name];
    return options_.function.empty() ? std::string_view("all") : options_.function;
  }

  // The functions from the root to the node with this id.
  std::optional<std::vector<std::uint32_t>> PathTo(std::uint64_t wanted) const {
    std::vector<std::uint32_t> path;
    if (wanted == 0) return path;
    for (Cursor cursor : cursors_) {
      path.clear();
      for (std::uint64_t id = 0; cursor.left > 0;) {
        path.push_back(Take(cursor).function);
        id = ChildId(id, hashes_[path.back()]);
        if (id == wanted) return path;
      }
    }
    return std::nullopt;
  }

  // Keeps the way to the options' node, and gives its branch.
  std::optional<std::uint32_t> Descend() {
    const auto path = PathTo(options_.node.value_or(0));
    if (!path) return std::nullopt;
    std::uint32_t at = 0;
    for (const std::uint32_t function : *path) {
      Open(at);
      Branch& parent = branches_[at];
      for (at = parent.first_child; branches_[at].node.name != function;) ++at;
      parent.kept_children = at - parent.first_child + 1;
    }
    return at;
  }

  // Keeps the options' page of the children, if there is one, and gives what is to be grown.
  std::vector<std::uint32_t> ZoomedBranches(std::uint32_t zoom) {
    if (options_.children == 0) return {zoom};
    Open(zoom);
    Branch& parent = branches_[zoom];
    const std::size_t skip = std::min<std::size_t>(options_.skip, parent.child_count);
    parent.kept_children = skip + std::min(options_.children, parent.child_count - skip);
    std::vector<std::uint32_t> page;
    for (std::size_t rank = skip; rank < parent.kept_children; ++rank) {
      page.push_back(parent.first_child + rank);
    }
    return page;
  }

  void Grow(std::uint32_t zoom) {
    // A kept node waits here under the size of its largest child that is not yet kept. Among
    // equals the older comes first, so that a limit trims depth before breadth.
    std::priority_queue<std::pair<double, std::int64_t>> waiting;
    const auto offer = [&](std::uint32_t at) {
      if (options_.max_depth != 0 && branches_[at].node.depth >= options_.max_depth) return;
      Open(at);
      const Branch& parent = branches_[at];
      if (parent.kept_children == parent.child_count) return;
      waiting.emplace(branches_[parent.first_child + parent.kept_children].size, -std::int64_t{at});
    };
    double least = 0;
    for (const std::uint32_t at : ZoomedBranches(zoom)) {
      least += branches_[at].size * options_.min_share;
      offer(at);
    }
    for (std::size_t kept = 1; kept != options_.max_nodes; ++kept) {
      if (waiting.empty() || waiting.top().first < least) break;
      const auto parent = static_cast<std::uint32_t>(-waiting.top().second);
      waiting.pop();
      offer(branches_[parent].first_child + branches_[parent].kept_children++);
      offer(parent);
    }
  }

  // Stacks can be far deeper than our own may grow, so this does not recurse.
  void CopyKept(CallTree& tree) const {
    std::vector<std::uint32_t> renamed(table_.names.size() + 1, kNone);
    for (std::vector<const Branch*> pending{&branches_.front()}; !pending.empty();) {
      const Branch& branch = *pending.back();
      pending.pop_back();
      CallTree::Node& node = tree.nodes.emplace_back(branch.node);
      std::uint32_t& name = renamed[std::min<std::size_t>(node.name, table_.names.size())];
      if (name == kNone) {
        name = tree.names.size();
        tree.names.emplace_back(NameOf(branch));
      }
      node.name = name;
      if (std::abs(node.change) < kNoiseLimit * std::sqrt(branch.change_variance)) node.change = 0;

      node.trimmed = node.total.sum - node.self;
      node.base_trimmed = node.base_total - node.base_self;
      for (const Branch& child :
           std::span(branches_).subspan(branch.first_child, branch.kept_children)) {
        node.trimmed -= child.node.total.sum;
        node.base_trimmed -= child.node.base_total;
        pending.push_back(&child);
      }
      std::ranges::sort(pending.end() - branch.kept_children, pending.end(), std::greater(),
                        [this](const Branch* child) { return NameOf(*child); });
    }
  }

  const StackTable& table_;
  const TreeOptions& options_;
  std::ptrdiff_t stride_;
  std::vector<std::uint64_t> hashes_;  // By function, like the next two.
  std::vector<bool> changed_;
  std::vector<std::uint32_t> child_of_;  // Only while a node is opened.
  std::vector<Cursor> cursors_;
  std::vector<std::pair<std::uint32_t, Cursor>> scratch_;  // With the child that each goes to.
  std::vector<Branch> branches_;
};

}  // namespace

CallTree BuildTree(const StackTable& table, const TreeOptions& options) {
  return TreeBuilder(table, options).Build();
}

CallTree BuildTree(const Profile& profile, const TreeOptions& options) {
  return BuildTree(StackTable::Of(profile), options);
}

Estimate ShareOf(const CallTree& tree, const CallTree::Node& node) {
  return EstimateShare(node.total, tree.total);
}

}  // namespace pilotlight
