#include "runtimes/go/functions.h"

#include <algorithm>

namespace pilotlight::go {

Functions::Entry Functions::EntryAt(std::uint64_t index) {
  constexpr std::uint64_t kPerPage = 128;
  const std::uint64_t first = index - index % kPerPage;
  const auto [page, added] = pages_.try_emplace(first);
  if (added) {
    // One more entry follows the last function, and marks its end.
    const std::uint64_t size = std::min(kPerPage, table_.count + 1 - first) * sizeof(Entry);
    page->second = memory_.Bytes(table_.entries + first * sizeof(Entry), size).value_or("");
    bytes_ += size;
  }
  return FieldAt<Entry>(page->second, index % kPerPage * sizeof(Entry));
}

const Function& Functions::At(std::uint64_t address) {
  const auto known = by_end_.upper_bound(address);
  if (known != by_end_.end() && known->second.entry <= address) return known->second;

  const std::uint64_t offset = address - table_.text;
  std::uint64_t low = 0;
  std::uint64_t high = table_.count;
  if (high == 0 || offset >= EntryAt(high).start) return unknown_;
  while (high - low > 1) {
    const std::uint64_t middle = low + (high - low) / 2;
    (EntryAt(middle).start <= offset ? low : high) = middle;
  }
  const Entry entry = EntryAt(low);
  constexpr std::uint64_t kNameOffset = 4;
  const std::string details =
      memory_.Bytes(table_.entries + entry.details, kNameOffset + 4 + table_.kind_offset)
          .value_or("");
  if (details.empty() || FieldAt<std::uint32_t>(details, 0) != entry.start ||
      entry.start > offset) {
    return unknown_;
  }
  Function function{
      .entry = table_.text + entry.start,
      .end = table_.text + EntryAt(high).start,
      .name = memory_.CString(table_.names + FieldAt<std::uint32_t>(details, kNameOffset))
                  .value_or("?"),
      .is_special = FieldAt<std::uint8_t>(details, table_.kind_offset) != 0};
  bytes_ += 2 * sizeof function + function.name.size();
  const std::uint64_t end = function.end;
  return by_end_.try_emplace(end, std::move(function)).first->second;
}

void Functions::DropCaches() {
  by_end_.clear();
  pages_.clear();
  bytes_ = 0;
}

}  // namespace pilotlight::go
