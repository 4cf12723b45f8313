#include "formats/svg/colour.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr CodeColour kRoot{"", {0xe1, 0xe4, 0xea}};

std::string_view LabelOf(const CallTree::Node& node, std::string_view name) {
  if (name.starts_with("[cut: ")) return "Cut stack";
  if (node.kind == FrameKind::kKernel) return "Kernel";
  if (name.starts_with('[') && name.find(']') == name.size() - 1) return "Other or unknown code";
  if (node.kind == FrameKind::kManaged) return "Interpreted or JIT";
  if (node.inlined) return "Inlined";
  return node.library ? "Library" : "Application";
}

}  // namespace

const CodeColour& ColourOf(const CallTree::Node& node, std::string_view name) {
  if (node.depth == 0) return kRoot;
  return *std::ranges::find(kCodeColours, LabelOf(node, name), &CodeColour::label);
}

std::string Shade(const CodeColour& colour, std::string_view name) {
  // More would leave white text too little contrast.
  const std::uint64_t percent = name.empty() ? 0 : Hash64(name) % (colour.dark ? 10 : 24);
  std::string hex = "#";
  for (const std::uint8_t part : colour.rgb)
    hex += fmt::format("{:02x}", part + (255U - part) * percent / 100);
  return hex;
}

}  // namespace pilotlight
