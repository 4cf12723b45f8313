#pragma once

// Finds the unwind rule for an address. A search of the tables misses the CPU's caches about ten
// times, so its answer is kept, by binary and not by process: copies of a program share it.

#include "capture/sampling/bpf/programs/maps.h"

enum { kRuleCacheBits = 15, kNoRuleNumber = kMaxKernelRules };

// A hash of the binary and the address, with the rule's number in the low 16 bits. An entry is one
// word, so all CPUs share them without a lock.
SHARED_ARRAY(rule_cache, __u64, 1 << kRuleCacheBits);

// For one walk.
struct RuleFinder {
  __u64 process_key;
  __u64 seed;
  struct KernelMapping mapping;  // That of the last frame.
  __u64 mapping_hash;
  __u32 generation;
  // The searches keep their position where the verifier does not track it, or it would try every
  // path.
  volatile __u32 position;
};

static __always_inline int IsInMapping(const struct RuleFinder* finder, __u64 address) {
  return address - finder->mapping.start < finder->mapping.size;
}

static __always_inline void FindMapping(struct RuleFinder* finder, const struct KernelSpace* space,
                                        __u64 address) {
  finder->position = 0;
  for (__u32 stride = kMaxKernelMappings / 2; stride != 0; stride /= 2) {
    const __u32 next = (finder->position + stride) % kMaxKernelMappings;
    if (next < space->mapping_count && space->mappings[next].start <= address) {
      finder->position = next;
    }
  }
  finder->mapping = space->mappings[finder->position % kMaxKernelMappings];
  finder->mapping_hash = MixWord(finder->seed, finder->mapping.table);
}

// Returns the generation of the process's mappings, or zero if user space has loaded none.
VERIFIED_ONCE __u32 BeginFinding(struct RuleFinder* finder, __u64 process_key,
                                 __u64 first_address) {
  const struct KernelSpace* space = bpf_map_lookup_elem(&spaces, &process_key);
  const struct Tuning* tuned = Element(&tuning, 0);
  if (!finder || !space || !tuned) return 0;
  finder->process_key = process_key;
  finder->seed = tuned->rule_seed;
  finder->generation = space->generation;
  FindMapping(finder, space, first_address);
  return finder->generation;
}

static __always_inline __u64 RuleHash(const struct RuleFinder* finder, __u64 address) {
  return (finder->mapping_hash ^ (address - finder->mapping.bias)) * 0x9e3779b97f4a7c15;
}

static __always_inline volatile __u64* CacheEntry(__u64 hash) {
  return Element(&rule_cache, hash >> (64 - kRuleCacheBits));
}

static __always_inline __u64 CacheTag(__u64 hash) { return hash << kRuleCacheBits >> 16 << 16; }

// Too large for a rule's number if there is none.
static __always_inline __u64 CachedNumber(__u64 hash) {
  const volatile __u64* entry = CacheEntry(hash);
  return entry ? *entry ^ CacheTag(hash) : kNoRuleNumber;
}

// Null unless it can be had without a search.
static __always_inline const struct UnwindRule* CachedRule(const struct RuleFinder* finder,
                                                           __u64 address) {
  if (!IsInMapping(finder, address)) return 0;
  const __u64 number = CachedNumber(RuleHash(finder, address));
  return number < kNoRuleNumber ? Element(&rules, number) : 0;
}

static __always_inline const struct KernelRow* RowAt(__u32 index) {
  const struct RowPair* pair = Element(&rows, index / 2);
  return pair ? &pair->rows[index % 2] : 0;
}

VERIFIED_ONCE __u32 SearchRows(struct RuleFinder* finder, __u64 elf_address) {
  if (!finder) return kNoRuleNumber;
  const struct CodePageKey key = {finder->mapping.table, elf_address >> kCodePageBits};
  const struct CodePage* page = bpf_map_lookup_elem(&code_pages, &key);
  if (!page) return kNoRuleNumber;
  finder->position = page->first_row;
  for (__u32 stride = 1 << (kCodePageBits - 1); stride != 0; stride /= 2) {
    const __u32 next = finder->position + stride;
    if (next >= page->first_row + page->row_count) continue;
    const struct KernelRow* row = RowAt(next);
    if (row && row->offset <= (__u16)elf_address) finder->position = next;
  }
  const struct KernelRow* row = RowAt(finder->position);
  return row ? row->rule : kNoRuleNumber;
}

// kNoRuleNumber if user space has not loaded it.
VERIFIED_ONCE __u32 FindRuleNumber(struct RuleFinder* finder, __u64 address) {
  if (!finder) return kNoRuleNumber;
  if (!IsInMapping(finder, address)) {
    const __u64 key = finder->process_key;  // Linux 6.1 takes no key from a function's argument.
    const struct KernelSpace* space = bpf_map_lookup_elem(&spaces, &key);
    if (!space || space->generation != finder->generation) return kNoRuleNumber;
    FindMapping(finder, space, address);
    if (!IsInMapping(finder, address)) return kNoRuleNumber;
  }
  if (finder->mapping.table == 0) return 0;

  const __u64 hash = RuleHash(finder, address);
  const __u64 cached = CachedNumber(hash);
  if (cached < kNoRuleNumber) return cached;
  const __u32 number = SearchRows(finder, address - finder->mapping.bias);
  volatile __u64* entry = CacheEntry(hash);
  if (entry && number < kNoRuleNumber) *entry = CacheTag(hash) | number;
  return number;
}
