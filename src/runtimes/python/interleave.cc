#include "runtimes/python/interleave.h"

#include <algorithm>

namespace pilotlight::python {
namespace {

// A greenlet runs on top of whatever stack started it, but its Python frames end with its own
// first function. The depth at which that foreign part begins, if there is one.
std::optional<std::uint32_t> GreenletEnd(std::size_t calls, const NativeStack& native) {
  if (native.loops.size() < calls) return std::nullopt;
  const auto root = calls == 0
                        ? native.greenlets.begin()
                        : std::ranges::upper_bound(native.greenlets, native.loops[calls - 1]);
  return root == native.greenlets.end() ? std::nullopt : std::optional(*root + 1);
}

}  // namespace

std::optional<Cut> Interleave(const PythonStack& python, const NativeStack& native,
                              std::vector<Placement>& placements) {
  const std::size_t calls = python.calls();
  Cut cut = native.cut;
  std::uint32_t end = native.size;  // What lies beyond is hidden.
  if (python.too_deep) {
    if (native.cut == Cut::kWhole && calls > native.loops.size()) return std::nullopt;
    cut = Cut::kTooDeep;
    if (calls != 0 && calls <= native.loops.size()) end = native.loops[calls - 1] + 1;
  } else if (const auto greenlet_end = GreenletEnd(calls, native)) {
    cut = Cut::kWhole;
    end = *greenlet_end;
  }

  std::span loops(native.loops.begin(), std::ranges::lower_bound(native.loops, end));
  if (calls != 0 && loops.size() == calls + 1) {
    // The innermost call has yet to link its frame, or has already unlinked it.
    placements.push_back({loops.front()});
    loops = loops.subspan(1);
  }
  if (loops.size() > calls || (loops.size() < calls && cut == Cut::kWhole)) return std::nullopt;

  // Where the native walk was cut short, Python's frames go on alone.
  for (const auto& [call, frame, is_caller] : python.frames) {
    placements.push_back({call < loops.size() ? loops[call] : native.size, frame});
  }
  for (std::uint32_t depth = end; depth < native.size; ++depth) placements.push_back({depth});
  return cut;
}

}  // namespace pilotlight::python
