#include "symbols/frames/table_draft.h"

namespace pilotlight::symbols {

void TableDraft::Add(AddressRange function, std::span<const UnwindTable::Row> rows) {
  if (function.empty() || function.start == 0 || rows.empty()) return;
  if (FindContaining(file_.code(), function.end - 1) == nullptr) return;
  builder_.AddFunction({function.start}, {function.end}, rows);
  covered_.push_back(function);
}

void TableDraft::Add(AddressRange function, const UnwindRule& rule) {
  const UnwindTable::Row row{{function.start}, rule};
  Add(function, {&row, 1});
}

std::vector<AddressRange> TableDraft::Gaps() {
  if (!std::ranges::is_sorted(covered_, {}, &AddressRange::start)) {
    std::ranges::stable_sort(covered_, {}, &AddressRange::start);
  }
  std::vector<AddressRange> gaps;
  auto next = covered_.begin();
  std::uint64_t reached = 0;
  for (const AddressRange& code : file_.code()) {
    reached = std::max(reached, code.start);
    for (; next != covered_.end() && next->start < code.end; ++next) {
      if (next->start > reached) gaps.push_back({reached, next->start});
      reached = std::max(reached, next->end);
    }
    if (reached < code.end) gaps.push_back({std::exchange(reached, code.end), code.end});
  }
  return gaps;
}

std::string TableDraft::Finish() && {
  for (const auto& [function, rule] : last_) Add(function, rule);
  return std::move(builder_).Finish();
}

}  // namespace pilotlight::symbols
