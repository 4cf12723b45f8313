#include <cmath>
#include <functional>

#include "analysis/call_tree.h"
#include "analysis/json_fields.h"
#include "analysis/stack_reader.h"
#include "analysis/statistics/intervals.h"
#include "analysis/units.h"

namespace pilotlight {
namespace {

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
  column("id", [](const Node& node) { return fmt::format("{:x}", node.id); });
  column("depth", &Node::depth);
  column("name", &Node::name);
  column("kind", [](const Node& node) { return KindName(node.kind); });
  column("inlined", &Node::inlined);
  column("library", &Node::library);
  sums("self", &Node::self);
  sums("total", [](const Node& node) { return node.total.sum; });
  sums("trimmed", &Node::trimmed);
  column("samples", [](const Node& node) { return SamplesOf(node.total); });
  column("low", [&](const Node& node) { return rounded(ShareOf(tree, node).low); });
  column("high", [&](const Node& node) { return rounded(ShareOf(tree, node).high); });
  if (!tree.base_total) return;
  sums("base_self", &Node::base_self);
  sums("base_total", &Node::base_total);
  sums("base_trimmed", &Node::base_trimmed);
  column("change", [&](const Node& node) { return node.change * InUnit(1, tree.type); });
}

}  // namespace

Estimate ShareOf(const CallTree& tree, const CallTree::Node& node) {
  return EstimateShare(node.total, tree.total);
}

void WriteJson(JsonWriter& json, const CallTree& tree) {
  WriteTypeFields(json.BeginObject(), tree.type);
  json.Key("total").WriteDecimal(tree.total.sum, tree.type.scale);
  if (tree.base_total) {
    json.Key("base_total").WriteDecimal(*tree.base_total, tree.type.scale);
    json.Field("base_factor", tree.base_factor);
  }
  WriteRangeFields(json.Field("samples", SamplesOf(tree.total)), tree.range);
  json.Key("notes").WriteArray(tree.notes).Key("names").WriteArray(tree.names);
  WriteColumns(json.Key("nodes").BeginObject(), tree);
  json.EndObject().EndObject();
}

}  // namespace pilotlight
