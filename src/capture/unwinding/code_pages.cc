#include "capture/unwinding/code_pages.h"

#include <bpf/bpf.h>

#include <algorithm>
#include <bit>

#include "base/hash.h"

namespace pilotlight {
namespace {

constexpr std::uint64_t kPageSize = 1 << kCodePageBits;

}  // namespace

Result<CodePages> CodePages::Open(BpfObject& object) {
  CodePages pages;
  pages.pages_fd_ = object.MapFd("code_pages");
  ASSIGN_OR_RETURN(pages.arena_, object.Share<KernelRow>("rows"));
  ASSIGN_OR_RETURN(pages.rules_, object.Share<UnwindRule>("rules"));
  pages.rule_seed_ = &object.tuning().rule_seed;
  pages.RenumberRules();
  return pages;
}

// False if the kernel has no room for another distinct rule.
bool CodePages::CollectRows(const UnwindTable& table, ElfAddress start,
                            std::vector<KernelRow>& rows) {
  const auto add = [&](std::uint64_t offset, const UnwindRule& rule) {
    const auto [entry, added] =
        rule_numbers_.try_emplace(std::bit_cast<RuleBytes>(rule), rule_numbers_.size());
    if (rule_numbers_.size() > rules_.size()) return false;
    if (added) rules_[entry->second] = rule;
    rows.emplace_back(offset, entry->second);
    return true;
  };
  if (!add(0, table.RuleAt(start))) return false;
  for (std::size_t index = table.RowsUpTo(start); index < table.row_count(); ++index) {
    const UnwindTable::Row row = table.row(index);
    const std::uint64_t offset = row.start.value - start.value;
    if (offset >= kPageSize || rows.size() == kPageSize) break;
    if (!add(offset, row.rule)) return false;
  }
  return true;
}

void CodePages::Load(std::uint32_t table_number, const UnwindTable& table, ElfAddress address) {
  const Key key(table_number, address.value >> kCodePageBits);
  if (loaded_.contains(key)) return;

  std::vector<KernelRow> rows;
  if (!CollectRows(table, {address.value & ~(kPageSize - 1)}, rows)) return RenumberRules();
  const std::size_t to_end = arena_.size() - next_position_ % arena_.size();
  if (rows.size() > to_end) next_position_ += to_end;
  // A walk may be reading a page as it is evicted, so rows are overwritten only much later.
  const std::uint64_t reach = next_position_ + rows.size() + arena_.size() / 8;
  while (!residents_.empty() && (residents_.front().position + arena_.size() < reach ||
                                 residents_.size() == kMaxCodePages)) {
    EvictOldest();
  }

  const CodePage page{static_cast<std::uint32_t>(next_position_ % arena_.size()),
                      static_cast<std::uint32_t>(rows.size())};
  std::ranges::copy(rows, arena_.begin() + page.first_row);
  const CodePageKey kernel_key{key.first, key.second};
  if (bpf_map_update_elem(pages_fd_, &kernel_key, &page, BPF_ANY) != 0) return;
  loaded_.insert(key);
  residents_.push_back({key, next_position_});
  next_position_ += rows.size();
}

void CodePages::RenumberRules() {
  while (!residents_.empty()) EvictOldest();
  rule_numbers_ = {{{}, 0}};
  *rule_seed_ = MixHash(*rule_seed_, 1);
}

void CodePages::EvictOldest() {
  const Key key = residents_.front().key;
  const CodePageKey kernel_key{key.first, key.second};
  bpf_map_delete_elem(pages_fd_, &kernel_key);
  loaded_.erase(key);
  residents_.pop_front();
}

}  // namespace pilotlight
