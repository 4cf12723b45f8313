#include "runtimes/hotspot/instructions.h"

#include <algorithm>
#include <array>

namespace pilotlight::hotspot {
namespace {

// In both patterns, a dot stands for any byte.
struct Pattern {
  std::string_view before;
  std::string_view after;
  FrameShape shape;
};

using enum FrameShape;

// The bar is where the thread was interrupted.
constexpr auto kPatterns = std::to_array<Pattern>({
    {"", "\x89\x84\x24...\xff", kAbsent},             // | mov [rsp - n], eax: probes the stack
    {"", "\x55", kAbsent},                            // | push rbp
    {"\x55", "\x48\x83\xec", kPushed},                // push rbp | sub rsp, n
    {"\x55", "\x48\x81\xec", kPushed},                //
    {"\x55", "\x48\x8b\xec", kPushed},                // push rbp | mov rbp, rsp
    {"\x55\x48\x8b\xec", "\x48\x83\xec", kPushed},    // push rbp; mov rbp, rsp | sub rsp, n
    {"\x55\x48\x8b\xec", "\x48\x81\xec", kPushed},    //
    {"\x48\x81\xec....", "\x48\x89.\x24", kUnsaved},  // sub rsp, n | mov [rsp + n - 8], rbp
    {"", "\x5d", kPushed},                            // | pop rbp
    {"", "\xc3", kAbsent},                            // | ret
    {"\x48\x83\xc4.\x5d", "", kAbsent},               // add rsp, n; pop rbp |
    {"\x48\x81\xc4....\x5d", "", kAbsent},            //
    {"", "\x49\x3b\xa7", kAbsent},                    // | cmp rsp, [r15 + n]: polls on return
    {"", "\x49\x3b\x67", kAbsent},                    //
    {"", "\x0f\x87....\xc3", kAbsent},                // | ja poll; ret
});

bool Matches(std::string_view pattern, std::string_view bytes) {
  return std::ranges::equal(pattern, bytes, [](char a, char b) { return a == '.' || a == b; });
}

}  // namespace

bool x86::LoadsTrapReason(std::string_view code) {
  return Matches("\xbe..\xff\xff", code.substr(0, 5));
}

FrameShape x86::ShapeAt(std::string_view before, std::string_view after) {
  for (const Pattern& pattern : kPatterns) {
    if (pattern.before.size() <= before.size() &&
        Matches(pattern.after, after.substr(0, pattern.after.size())) &&
        Matches(pattern.before, before.substr(before.size() - pattern.before.size()))) {
      return pattern.shape;
    }
  }
  return kBuilt;
}

}  // namespace pilotlight::hotspot
