#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "capture/sampling/bpf/bpf_object.h"
#include "capture/sampling/bpf/programs/shared.h"
#include "unwind/table.h"

namespace pilotlight {

// The unwind rows in the BPF maps. They are loaded for 64 KiB of code at a time, into an arena of
// fixed size. When it is full the oldest pages go; those still in use come back with their next
// sample.
class CodePages {
 public:
  static Result<CodePages> Open(BpfObject& object);

  // Loads the page of `table` that holds `address`, unless it is there.
  void Load(std::uint32_t table_number, const UnwindTable& table, ElfAddress address);

 private:
  using Key = std::pair<std::uint32_t, std::uint32_t>;
  struct Resident {
    Key key;
    std::uint64_t position;  // Counts on as the arena wraps round.
  };
  using RuleBytes = std::array<std::uint64_t, 2>;

  bool CollectRows(const UnwindTable& table, ElfAddress start, std::vector<KernelRow>& rows);
  void RenumberRules();
  void EvictOldest();

  int pages_fd_ = -1;
  std::span<KernelRow> arena_;
  std::span<UnwindRule> rules_;
  __u64* rule_seed_ = nullptr;
  std::map<RuleBytes, std::uint16_t> rule_numbers_;
  std::set<Key> loaded_;
  std::deque<Resident> residents_;  // Oldest first.
  std::uint64_t next_position_ = 0;
};

}  // namespace pilotlight
