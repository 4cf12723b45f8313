#include "runtimes/scattered_reader.h"

#include <algorithm>
#include <numeric>

namespace pilotlight {

std::span<const std::string_view> ScatteredReader::Read(
    std::span<const ProcessMemory::Range> ranges) {
  // Less than a page, so that no page is touched that was not asked for.
  constexpr std::uint64_t kLargestGap = 768;
  constexpr std::uint64_t kEndOfUserSpace = 1ULL << 56;

  std::vector<std::size_t> order(ranges.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t at) { return ranges[at].address >= kEndOfUserSpace; });
  std::ranges::sort(order, {}, [&](std::size_t at) { return ranges[at].address; });

  std::vector<ProcessMemory::Range> runs;
  std::vector<std::size_t> run_of(ranges.size());
  for (const std::size_t at : order) {
    const auto [address, size] = ranges[at];
    if (runs.empty() || address > runs.back().address + runs.back().size + kLargestGap) {
      runs.push_back({address, 0});
    }
    runs.back().size =
        std::max<std::size_t>(runs.back().size, address + size - runs.back().address);
    run_of[at] = runs.size() - 1;
  }
  std::vector<std::size_t> starts(runs.size() + 1);  // In the buffer.
  for (std::size_t run = 0; run < runs.size(); ++run)
    starts[run + 1] = starts[run] + runs[run].size;
  if (buffer_.size() < starts.back()) buffer_.resize(starts.back());

  std::vector<bool> failed(runs.size());
  for (std::size_t run = 0; run < runs.size(); ++run) {
    run +=
        memory_.ReadRanges(std::span(runs).subspan(run), std::span(buffer_).subspan(starts[run]));
    if (run < runs.size()) failed[run] = true;
  }
  views_.assign(ranges.size(), {});
  for (const std::size_t at : order) {
    const std::size_t run = run_of[at];
    if (failed[run]) continue;
    views_[at] = {buffer_.data() + starts[run] + (ranges[at].address - runs[run].address),
                  ranges[at].size};
  }
  return views_;
}

}  // namespace pilotlight
