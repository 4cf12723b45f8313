#include "formats/svg/flame_graph.h"

#include <algorithm>
#include <array>

#include "analysis/call_tree.h"
#include "base/hash.h"
#include "base/text.h"

namespace pilotlight {
namespace {

constexpr int kWidth = 1200;
constexpr int kRowHeight = 17;
constexpr int kHeaderHeight = 44;
constexpr int kFooterHeight = 26;
constexpr double kCharacterWidth = 7.3;
constexpr std::size_t kMostFrames = 50'000;  // More would stall a browser.

constexpr std::string_view kStyle = R"(<style>
text { font: 12px monospace; fill: #111; }
#frames text { pointer-events: none; }
#frames g, #search { cursor: pointer; }
#frames g:hover rect { stroke: #111; }
#frames .found rect { fill: #e879f9; }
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

// The hue tells the kind of code; the name varies it, so that neighbours stand apart.
std::string Colour(const CallTree::Node& node, std::string_view name) {
  using Rgb = std::array<unsigned, 3>;
  constexpr std::array<Rgb, kFrameKindCount> kBases{
      {{225, 145, 70}, {225, 145, 70}, {110, 160, 215}, {120, 190, 110}}};
  if (node.depth == 0 || name.starts_with('[')) return "#c8c8c8";
  const auto [red, green, blue] = kBases.at(Index(node.kind));
  const std::uint64_t hash = Hash64(name);
  return fmt::format("#{:02x}{:02x}{:02x}", red + hash % 30, green + (hash >> 8) % 60,
                     blue + (hash >> 16) % 40);
}

std::string DrawFrames(const CallTree& tree, int bottom) {
  const auto total = static_cast<double>(tree.total.sum);
  const std::string unit =
      Escaped(Printable(tree.type.unit == "count" ? tree.type.name : tree.type.unit));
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
    svg += fmt::format(
        R"(<g><title>{} ({} {}, {:.2f}%)</title><rect x="{:.5f}" y="{}" width="{:.5f}" height="{}" )"
        R"(fill="{}"/><text x="{:.1f}" y="{}">{}</text></g>)"
        "\n",
        Escaped(name), FormatDecimal(node.total.sum, tree.type.scale), unit, 100 * share, x, y,
        width, kRowHeight - 1, Colour(node, name), x + 3, y + 12, Escaped(Fitted(name, width)));
  }
  return svg;
}

}  // namespace

Result<Exported> WriteFlameGraph(const Profile& profile, const WriteOptions& options) {
  const CallTree tree = BuildTree(profile, {.max_nodes = kMostFrames});
  const auto rows =
      static_cast<int>(std::ranges::max(tree.nodes, {}, &CallTree::Node::depth).depth) + 1;
  const int bottom = kHeaderHeight + rows * kRowHeight;

  Exported exported;
  std::string& svg = exported.bytes;
  svg = fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" viewBox="-10 0 {0} {1}" width="{0}" height="{1}">
{2}<rect x="-10" width="{0}" height="{1}" fill="#fff"/>
<text y="24" style="font-size: 16px">{3}: {4}</text>
<text id="search" x="{5}" y="24" text-anchor="end">Search</text>
<text id="status" y="{6}">Click a frame to zoom in, and the lowest to zoom out.</text>
)",
                    kWidth + 20, bottom + kFooterHeight, kStyle, Escaped(Printable(options.title)),
                    Escaped(Printable(profile.type.name)), kWidth, bottom + 17);
  svg.append("<g id=\"frames\">\n").append(DrawFrames(tree, bottom)).append("</g>\n");
  svg.append(kScript).append("</svg>\n");

  if (std::ranges::any_of(tree.nodes, [](const auto& node) { return node.trimmed != 0; })) {
    exported.notes.push_back(
        fmt::format("only the {} widest frames are drawn; narrow it with --focus, or export html",
                    FormatCount(kMostFrames)));
  }
  if (std::ranges::any_of(profile.rows, [](const auto& row) { return row.value.sum < 0; })) {
    exported.notes.emplace_back("a flame graph cannot show negative values; use `pilotlight top`");
  }
  return exported;
}

}  // namespace pilotlight
