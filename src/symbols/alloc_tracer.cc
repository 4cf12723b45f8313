#include "symbols/alloc_tracer.h"

#include <cstring>
#include <map>
#include <vector>

#include "symbols/frames/cfi_entries.h"

// Both start by passing their arguments to one constructor, which nothing else calls:
// JfrAllocationTracer(class, object, size, is_outside, thread), after `this`.

namespace pilotlight::symbols {
namespace {

using namespace std::literals;

constexpr std::size_t kLongestPrologue = 112;
constexpr std::size_t kCallSize = 5;

constexpr std::string_view kObjectToThird = "\x48\x89\xf2";            // mov %rsi,%rdx
constexpr std::string_view kFifthToSixth = "\x4d\x89\xc1";             // mov %r8,%r9
constexpr std::string_view kFourthToSixth = "\x49\x89\xc9";            // mov %rcx,%r9
constexpr std::string_view kIsInside = "\x45\x31\xc0";                 // xor %r8d,%r8d
constexpr std::string_view kIsOutside = "\x41\xb8\x01\x00\x00\x00"sv;  // mov $1,%r8d

struct Callers {
  std::vector<std::uint64_t> inside;
  std::vector<std::uint64_t> outside;
  std::size_t others = 0;
};

// Where the bytes at `at` lead, if they are a call.
std::uint64_t CallTarget(std::string_view code, std::uint64_t address, std::size_t at) {
  std::int32_t distance = 0;
  if (code[at] != '\xe8' || at + kCallSize > code.size()) return 0;
  std::memcpy(&distance, code.data() + at + 1, sizeof distance);
  return address + at + kCallSize + static_cast<std::uint64_t>(std::int64_t{distance});
}

}  // namespace

std::optional<AllocTracer> FindAllocTracer(const ElfFile& libjvm) {
  if (libjvm.machine() != Machine::kX86) return std::nullopt;
  std::map<std::uint64_t, AddressRange> functions;
  ForEachFde(CfiSection::EhFrame(libjvm),
             [&](const Fde& fde) { functions.emplace(fde.range.start, fde.range); });

  std::map<std::uint64_t, Callers> by_callee;  // Of the functions that call it first.
  for (const auto& [start, range] : functions) {
    const std::string_view code = libjvm.BytesIn(range).substr(0, kLongestPrologue);
    std::size_t call = code.find('\xe8');
    while (call < code.size() && !functions.contains(CallTarget(code, start, call))) {
      call = code.find('\xe8', call + 1);
    }
    if (call >= code.size()) continue;
    const auto has = [before = code.substr(0, call)](auto... instructions) {
      return (before.contains(instructions) && ...);
    };
    Callers& callers = by_callee[CallTarget(code, start, call)];
    if (has(kObjectToThird, kFifthToSixth, kIsInside)) {
      callers.inside.push_back(start);
    } else if (has(kObjectToThird, kFourthToSixth, kIsOutside)) {
      callers.outside.push_back(start);
    } else {
      ++callers.others;
    }
  }
  std::erase_if(by_callee, [](const auto& entry) {
    const auto& [inside, outside, others] = entry.second;
    return inside.size() != 1 || outside.size() != 1 || others != 0;
  });
  if (by_callee.size() != 1) return std::nullopt;
  const Callers& found = by_callee.begin()->second;
  return AllocTracer{{found.inside.front()}, {found.outside.front()}};
}

}  // namespace pilotlight::symbols
