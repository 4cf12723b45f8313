#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "analysis/call_tree.h"

namespace pilotlight {

// A kind of code, coloured as in the light theme of the web page (web/src/lib/palette.ts).
struct CodeColour {
  std::string_view label;
  std::array<std::uint8_t, 3> rgb;
  bool dark = false;  // Text on it must be white.
};

// In the order of a legend.
inline constexpr std::array<CodeColour, 7> kCodeColours{{
    {"Application", {0xf7, 0xb5, 0x55}},
    {"Library", {0x9f, 0xd0, 0xf7}},
    {"Inlined", {0xfd, 0xea, 0xb0}},
    {"Interpreted or JIT", {0x52, 0xb7, 0x98}},
    {"Kernel", {0x65, 0x52, 0xb8}, true},
    {"Other or unknown code", {0x4b, 0x50, 0x58}, true},
    {"Cut stack", {0xb3, 0x26, 0x1e}, true},
}};

// One of kCodeColours; for the root, a grey that is in no legend.
const CodeColour& ColourOf(const CallTree::Node& node, std::string_view name);

// As "#rrggbb". A name lightens it a little, so that neighbours stand apart.
std::string Shade(const CodeColour& colour, std::string_view name = {});

}  // namespace pilotlight
