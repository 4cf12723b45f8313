#include "analysis/call_tree.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <functional>

#include "analysis/json_fields.h"
#include "analysis/stack_reader.h"
#include "analysis/statistics/intervals.h"
#include "profile/profile_builder.h"

namespace pilotlight {
namespace {

// Grows the whole tree under the options' path, then copies out what is not trimmed.
class TreeBuilder {
 public:
  TreeBuilder(const TreeOptions& options, int scale) : options_(options), scale_(scale) {
    path_ = options.path;
    if (path_.empty() && !options.function.empty()) path_.push_back(options.function);
    branches_.push_back({.node = {.name = Intern(path_.empty() ? "all" : path_.back())}});
  }

  void Add(const Profile& profile, bool is_base) {
    StackReader reader(profile.dictionary);
    std::vector<std::uint32_t> names;  // By the reader's function.
    std::vector<Call> calls;
    const Int128 rescale = PowerOfTen(scale_ - profile.type.scale);
    for (const Profile::Row& row : profile.rows) {
      const std::span<const Call> read = reader.Read(row.stack);
      while (names.size() < reader.function_count()) {
        names.push_back(Intern(reader.Name(names.size())));
      }
      calls.assign(read.begin(), read.end());
      if (options_.inverted) std::ranges::reverse(calls);
      if (const auto below = BelowPath(calls))
        Book(*below, names, row.value.Times(rescale), is_base);
    }
  }

  void Finish(CallTree& tree) && {
    const std::vector<std::vector<std::uint32_t>> children = KeptChildren();
    std::vector<std::uint32_t> renamed(names_.size(), UINT32_MAX);
    // Stacks can be far deeper than our own may grow, so this does not recurse.
    for (std::vector<std::uint32_t> pending{0}; !pending.empty();) {
      const std::uint32_t at = pending.back();
      pending.pop_back();
      CallTree::Node node = branches_[at].node;
      if (renamed[node.name] == UINT32_MAX) {
        renamed[node.name] = tree.names.size();
        tree.names.push_back(names_[node.name]);
      }
      node.name = renamed[node.name];
      tree.nodes.push_back(node);
      pending.insert(pending.end(), children[at].rbegin(), children[at].rend());
    }
  }

 private:
  struct Branch {
    CallTree::Node node;
    std::uint32_t parent = 0;
  };

  std::uint32_t Intern(std::string_view name) {
    const auto [known, added] = name_numbers_.try_emplace(std::string(name), names_.size());
    if (added) names_.emplace_back(name);
    return known->second;
  }

  // The calls after the path, or nothing if the stack does not take it.
  std::optional<std::span<const Call>> BelowPath(std::span<const Call> calls) {
    if (!options_.function.empty()) {
      calls = {std::ranges::find(calls, options_.function, &Call::name), calls.end()};
    }
    if (calls.size() < path_.size() ||
        !std::ranges::equal(calls.first(path_.size()), path_, {}, &Call::name)) {
      return std::nullopt;
    }
    if (!path_.empty()) branches_.front().node.kind = calls[path_.size() - 1].kind;
    return calls.subspan(path_.size());
  }

  void Book(std::span<const Call> calls, std::span<const std::uint32_t> names, const Value& value,
            bool is_base) {
    std::uint32_t at = 0;
    for (std::uint32_t depth = 0;; ++depth) {
      CallTree::Node& node = branches_[at].node;
      if (is_base) {
        node.base_total += value.sum;
      } else {
        node.total += value;
      }
      if (depth == calls.size()) {
        (is_base ? node.base_self : node.self) += value.sum;
        return;
      }
      const Call& call = calls[depth];
      const std::uint32_t name = names[call.function];
      const auto [child, added] =
          child_of_.try_emplace(std::uint64_t{at} << 32 | name, branches_.size());
      if (added) branches_.push_back({{depth + 1, name, call.kind, call.inlined}, at});
      at = child->second;
      branches_[at].node.inlined &= call.inlined;
    }
  }

  // In a comparison, what was large on either side is worth showing.
  double Size(const Branch& branch) const {
    const auto share = [](Int128 part, Int128 whole) {
      return whole == 0 ? 0 : std::abs(static_cast<double>(part) / static_cast<double>(whole));
    };
    const CallTree::Node& root = branches_.front().node;
    return std::max(share(branch.node.total.sum, root.total.sum),
                    share(branch.node.base_total, root.base_total));
  }

  std::vector<std::vector<std::uint32_t>> KeptChildren() {
    // A parent is at least as large as its child and older, so it comes first in this order.
    std::vector<std::pair<double, std::uint32_t>> candidates;
    for (std::uint32_t at = 1; at < branches_.size(); ++at) {
      const double size = Size(branches_[at]);
      if (size >= options_.min_share) candidates.emplace_back(-size, at);
    }
    if (options_.max_nodes != 0 && candidates.size() >= options_.max_nodes) {
      std::ranges::nth_element(candidates, candidates.begin() + (options_.max_nodes - 1));
      candidates.resize(options_.max_nodes - 1);
    }
    std::vector<bool> kept(branches_.size());
    for (const auto& [size, at] : candidates) kept[at] = true;

    std::vector<std::vector<std::uint32_t>> children(branches_.size());
    for (std::uint32_t at = 1; at < branches_.size(); ++at) {
      const Branch& branch = branches_[at];
      if (kept[at]) {
        children[branch.parent].push_back(at);
      } else {
        branches_[branch.parent].node.trimmed += branch.node.total.sum;
      }
    }
    for (std::vector<std::uint32_t>& siblings : children) {
      std::ranges::sort(siblings, {}, [this](std::uint32_t at) -> const std::string& {
        return names_[branches_[at].node.name];
      });
    }
    return children;
  }

  const TreeOptions& options_;
  int scale_;
  std::vector<std::string> path_;
  std::vector<Branch> branches_;
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> child_of_;  // By parent and name.
  std::vector<std::string> names_;
  boost::unordered_flat_map<std::string, std::uint32_t, std::hash<std::string>> name_numbers_;
};

CallTree Build(const Profile* base, const Profile& profile, const TreeOptions& options) {
  CallTree tree{.type = profile.type, .range = profile.range, .notes = profile.notes};
  if (base != nullptr) tree.type.scale = std::max(tree.type.scale, base->type.scale);
  const auto total = [&tree](const Profile& side) {
    return side.Total().Times(PowerOfTen(tree.type.scale - side.type.scale));
  };
  TreeBuilder builder(options, tree.type.scale);
  builder.Add(profile, /*is_base=*/false);
  tree.total = total(profile);
  if (base != nullptr) {
    builder.Add(*base, /*is_base=*/true);
    tree.base_total = total(*base).sum;
  }
  std::move(builder).Finish(tree);
  return tree;
}

void WriteColumns(JsonWriter& json, const CallTree& tree) {
  using Node = CallTree::Node;
  const auto column = [&](std::string_view name, auto cell) {
    json.Key(name).BeginArray();
    for (const Node& node : tree.nodes) json.Write(std::invoke(cell, node));
    json.EndArray();
  };
  const auto sums = [&](std::string_view name, auto cell) {
    json.Key(name).BeginArray();
    for (const Node& node : tree.nodes) json.WriteDecimal(std::invoke(cell, node), tree.type.scale);
    json.EndArray();
  };
  // More digits than anyone reads would double the size of the answer.
  const auto rounded = [](double share) { return std::round(share * 1e6) / 1e6; };
  column("depth", &Node::depth);
  column("name", &Node::name);
  column("kind", [](const Node& node) { return KindName(node.kind); });
  column("inlined", &Node::inlined);
  sums("self", &Node::self);
  sums("total", [](const Node& node) { return node.total.sum; });
  sums("trimmed", &Node::trimmed);
  column("samples", [](const Node& node) { return SamplesOf(node.total); });
  column("low", [&](const Node& node) { return rounded(ShareOf(tree, node).low); });
  column("high", [&](const Node& node) { return rounded(ShareOf(tree, node).high); });
  if (!tree.base_total) return;
  sums("base_self", &Node::base_self);
  sums("base_total", &Node::base_total);
}

}  // namespace

CallTree BuildTree(const Profile& profile, const TreeOptions& options) {
  return Build(nullptr, profile, options);
}

CallTree CompareTrees(const Profile& base, const Profile& profile, const TreeOptions& options) {
  return Build(&base, profile, options);
}

Result<CallTree> QueryTree(Source& source, const Selection& selection, const TreeOptions& options) {
  ASSIGN_OR_RETURN(const Profile profile, ReadProfile(source, selection));
  CallTree tree = BuildTree(profile, options);
  if (profile.rows.empty()) tree.notes.push_back(ExplainEmpty(source, selection));
  return tree;
}

Estimate ShareOf(const CallTree& tree, const CallTree::Node& node) {
  return EstimateShare(node.total, tree.total);
}

void WriteJson(JsonWriter& json, const CallTree& tree) {
  WriteTypeFields(json.BeginObject(), tree.type);
  json.Key("total").WriteDecimal(tree.total.sum, tree.type.scale);
  if (tree.base_total) json.Key("base_total").WriteDecimal(*tree.base_total, tree.type.scale);
  WriteRangeFields(json.Field("samples", SamplesOf(tree.total)), tree.range);
  json.Key("notes").WriteArray(tree.notes).Key("names").WriteArray(tree.names);
  WriteColumns(json.Key("nodes").BeginObject(), tree);
  json.EndObject().EndObject();
}

}  // namespace pilotlight
