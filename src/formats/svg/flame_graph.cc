#include "formats/svg/flame_graph.h"

#include <algorithm>
#include <set>

#include "analysis/call_tree.h"
#include "analysis/units.h"
#include "base/text.h"
#include "formats/svg/colour.h"

namespace pilotlight {
namespace {

constexpr int kWidth = 1200;
constexpr int kRowHeight = 17;
constexpr int kHeaderHeight = 66;
constexpr int kFooterHeight = 26;
constexpr double kCharacterWidth = 7.3;
constexpr double kWideFrame = 4;            // A gap would wash out a narrower one.
constexpr std::size_t kMaxFrames = 50'000;  // More would stall a browser.

constexpr std::string_view kStyle = R"(<style>
text { font: 12px system-ui, sans-serif; fill: #626b7b; }
#heading { font-size: 16px; font-weight: 600; fill: #171b23; }
#search { fill: #2563d4; }
#frames text { font-family: monospace; fill: #000; pointer-events: none; }
#frames .dark text { fill: #fff; }
#frames .wide rect { stroke: #fff; stroke-width: 0.6; }
#frames g, #search { cursor: pointer; }
#frames g:hover rect { stroke: #171b23; stroke-width: 1; }
#frames .found rect { fill: #e879f9; }
#frames .found text { fill: #000; }
#frames .outer { opacity: 0.5; }
</style>
)";

// The script reads names and places from the picture itself, so no user's text is ever part of it.
constexpr std::string_view kScript = R"js(<script><![CDATA[
const status = document.getElementById("status");
const frames = [...document.querySelectorAll("#frames g")].map((node) => {
  const [title, rect, text] = node.children;
  const [x, y, width] = ["x", "y", "width"].map((key) => Number(rect.getAttribute(key)));
  const name = title.textContent.slice(0, title.textContent.lastIndexOf(" ("));
  return { node, title, rect, text, name, x, y, width };
});
const whole = frames[0];
const slack = 0.0001;

function zoom(to) {
  const scale = whole.width / to.width;
  for (const frame of frames) {
    const from = Math.max(frame.x, to.x);
    const width = (Math.min(frame.x + frame.width, to.x + to.width) - from) * scale;
    const x = (from - to.x) * scale;
    const room = Math.floor((width - 4) / 7.3);
    const letters = [...frame.name];
    frame.node.style.display = width > slack * scale ? "" : "none";
    frame.node.classList.toggle("outer", frame.y > to.y);
    frame.node.classList.toggle("wide", width >= 4);
    frame.rect.setAttribute("x", x);
    frame.rect.setAttribute("width", Math.max(width, 0));
    frame.text.setAttribute("x", x + 3);
    frame.text.textContent =
      room < 3 ? "" : letters.length <= room ? frame.name : letters.slice(0, room - 1).join("") + "…";
  }
}

function search() {
  const wanted = prompt("Highlight the functions whose names contain") ?? "";
  let matched = 0;
  let reached = 0;
  for (const frame of frames) {
    const found = wanted !== "" && frame !== whole && frame.name.includes(wanted);
    frame.node.classList.toggle("found", found);
    if (!found || frame.x < reached - slack) continue;
    matched += frame.width;
    reached = frame.x + frame.width;
  }
  const share = ((100 * matched) / whole.width).toFixed(1);
  document.getElementById("search").textContent = wanted ? `Matched ${share}%` : "Search";
}

for (const frame of frames) {
  frame.node.onclick = () => zoom(frame);
  frame.node.onmouseenter = () => (status.textContent = frame.title.textContent);
}
document.getElementById("search").onclick = search;
addEventListener("keydown", (event) => {
  if (event.key === "Escape") zoom(whole);
  if (event.key === "/") search();
});
]]></script>
)js";

// XML has no way to write control characters, or U+FFFE and U+FFFF.
std::string Escaped(std::string_view printable) {
  std::string escaped;
  for (const char c : printable) {
    const bool is_markup = c == '<' || c == '>' || c == '&';
    escaped += is_markup ? (c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;") : std::string(1, c);
    if (escaped.ends_with("\xef\xbf\xbe") || escaped.ends_with("\xef\xbf\xbf"))
      escaped.back() = '\xbd';
  }
  return escaped;
}

std::string Fitted(std::string_view name, double width) {
  const auto room = static_cast<int>((width - 4) / kCharacterWidth);
  if (room < 3) return {};
  int letters = 0;
  std::size_t cut = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if ((name[at] & 0xc0) == 0x80) continue;
    if (++letters == room) cut = at;
    if (letters > room) return std::string(name.substr(0, cut)) + "…";
  }
  return std::string(name);
}

// "1.5s", or for a plain count, "12 samples".
std::string Amount(Int128 sum, const ProfileType& type) {
  if (type.unit == "bytes" || type.unit.ends_with("seconds")) return FormatSum(sum, type);
  const std::string& noun = type.unit == "count" ? type.name : type.unit;
  return FormatDecimal(sum, type.scale) + " " + Escaped(Printable(noun));
}

// The total and the number of samples on the left, and the kinds of code on the right.
std::string DrawSummary(const CallTree& tree) {
  constexpr int kBaseline = 46;
  const bool counted = tree.total.has_counts() && tree.type.name != "samples";
  std::string svg =
      fmt::format(R"(<text y="{}">{}{}</text>)", kBaseline, Amount(tree.total.sum, tree.type),
                  counted ? fmt::format(", from {} samples", FormatCount(tree.total.count)) : "");

  std::set<std::string_view> present;
  for (const CallTree::Node& node : tree.nodes)
    present.insert(ColourOf(node, tree.names[node.name]).label);
  // One text, so that the viewer's font decides the spacing.
  svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="end">)", kWidth, kBaseline);
  for (const CodeColour& colour : kCodeColours) {
    if (present.contains(colour.label))
      svg += fmt::format(R"(&#8195;<tspan fill="{}">■</tspan> {})", Shade(colour), colour.label);
  }
  return svg + "</text>\n";
}

std::string DrawFrames(const CallTree& tree, int bottom) {
  const auto total = static_cast<double>(tree.total.sum);
  // By depth, the room that is left for the next frame.
  std::vector<std::pair<double, double>> rooms{{0, kWidth}};
  std::string svg;
  for (const CallTree::Node& node : tree.nodes) {
    const double share = total > 0 ? static_cast<double>(node.total.sum) / total : 0;
    rooms.resize(node.depth + 2);
    const auto [x, end] = rooms[node.depth];
    const double width =
        node.depth == 0 ? kWidth : std::max(std::min(share * kWidth, end - x), 0.0);
    rooms[node.depth].first += width;
    rooms[node.depth + 1] = {x, x + width};

    const std::string name = Printable(tree.names[node.name]);
    const int y = bottom - kRowHeight * static_cast<int>(node.depth + 1);
    const CodeColour& colour = ColourOf(node, name);
    svg += fmt::format(
        R"(<g class="{}{}"><title>{} ({}, {:.2f}%)</title><rect x="{:.5f}" y="{}" width="{:.5f}" )"
        R"(height="{}" fill="{}"/><text x="{:.1f}" y="{}">{}</text></g>)"
        "\n",
        colour.dark ? "dark" : "light", width >= kWideFrame ? " wide" : "", Escaped(name),
        Amount(node.total.sum, tree.type), 100 * share, x, y, width, kRowHeight - 1,
        Shade(colour, name), x + 3, y + 11, Escaped(Fitted(name, width)));
  }
  return svg;
}

}  // namespace

Result<Exported> WriteFlameGraph(const Profile& profile, const WriteOptions& options) {
  const CallTree tree = BuildTree(profile, {.max_nodes = kMaxFrames});
  const auto rows =
      static_cast<int>(std::ranges::max(tree.nodes, {}, &CallTree::Node::depth).depth) + 1;
  const int bottom = kHeaderHeight + rows * kRowHeight;

  Exported exported;
  std::string& svg = exported.bytes;
  svg = fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" viewBox="-10 0 {0} {1}" width="{0}" height="{1}">
{2}<rect x="-10" width="{0}" height="{1}" fill="#fff"/>
<text id="heading" y="24">{3}: {4}</text>
<text id="search" x="{5}" y="24" text-anchor="end">Search</text>
<text id="status" y="{6}">Click a frame to zoom in, and the lowest to zoom out.</text>
)",
                    kWidth + 20, bottom + kFooterHeight, kStyle, Escaped(Printable(options.title)),
                    Escaped(Printable(profile.type.name)), kWidth, bottom + 17);
  svg += DrawSummary(tree);
  svg.append("<g id=\"frames\">\n").append(DrawFrames(tree, bottom)).append("</g>\n");
  svg.append(kScript).append("</svg>\n");

  if (std::ranges::any_of(tree.nodes, [](const auto& node) { return node.trimmed != 0; })) {
    exported.notes.push_back(
        fmt::format("only the {} widest frames are drawn; narrow it with --focus, or export html",
                    FormatCount(kMaxFrames)));
  }
  if (std::ranges::any_of(profile.rows, [](const auto& row) { return row.value.sum < 0; })) {
    exported.notes.emplace_back("a flame graph cannot show negative values; use `pilotlight top`");
  }
  return exported;
}

}  // namespace pilotlight
