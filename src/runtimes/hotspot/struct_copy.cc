#include "runtimes/hotspot/struct_copy.h"

#include <algorithm>

namespace pilotlight::hotspot {

StructCopy::StructCopy(const ProcessMemory& memory, std::uint64_t address, std::uint64_t size)
    : address_(address), bytes_(std::min<std::uint64_t>(size, 1 << 20), '\0') {
  if (!bytes_.empty()) bytes_.resize(memory.ReadSome(address, bytes_));
}

std::vector<StructCopy> StructCopy::Several(const ProcessMemory& memory,
                                            std::span<const std::uint64_t> addresses,
                                            std::size_t size) {
  std::vector<ProcessMemory::Range> ranges;
  ranges.reserve(addresses.size());
  for (const std::uint64_t address : addresses) ranges.push_back({address, size});
  std::string bytes(size * addresses.size(), '\0');
  const std::size_t whole = memory.ReadRanges(ranges, bytes);
  std::vector<StructCopy> records;
  records.reserve(addresses.size());
  for (const std::uint64_t address : addresses) {
    records.push_back(records.size() < whole
                          ? StructCopy(address, bytes.substr(records.size() * size, size))
                          : StructCopy(memory, address, size));
  }
  return records;
}

std::size_t PagedMemory::ReadSome(std::uint64_t address, std::span<char> to) const {
  constexpr std::uint64_t kPageSize = 4096;
  constexpr std::size_t kMaxPages = 512;
  std::size_t done = 0;
  while (done < to.size()) {
    if (pages_.size() == kMaxPages) pages_.clear();
    const std::uint64_t in_page = (address + done) % kPageSize;
    const std::uint64_t start = address + done - in_page;
    const StructCopy& page = pages_.try_emplace(start, memory_, start, kPageSize).first->second;
    const std::size_t copied = page.Slice(in_page).copy(to.data() + done, to.size() - done);
    if (copied == 0) break;
    done += copied;
  }
  return done;
}

}  // namespace pilotlight::hotspot
