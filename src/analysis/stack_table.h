#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "profile/selector.h"

namespace pilotlight {

// A profile, or the two sides of a comparison, as lists of functions. It needs no dictionary, and
// is small and quick to scan, so a server keeps it while a user zooms and searches.
struct StackTable {
  struct Entry {
    std::uint32_t function : 28;  // Position in `names`.
    std::uint32_t kind : 2;       // A FrameKind.
    std::uint32_t inlined : 1;
    std::uint32_t library : 1;  // In a shared library, not in the program itself.
  };
  struct Row {
    Value value;
    std::size_t first = 0;  // Position in `entries`.
    std::uint32_t size = 0;
    bool is_base = false;
  };

  // A gauge must have no time blocks.
  static StackTable Of(const Profile& profile);
  // The types must have one unit.
  static StackTable Of(const Profile& base, const Profile& profile);
  // Each side is the mean of its runs.
  static StackTable OfRuns(std::span<const Profile* const> base,
                           std::span<const Profile* const> next);

  // Where a function calls itself, directly or not, only its innermost call stays.
  void FoldRecursion();

  // Root first, and never empty.
  std::span<const Entry> StackOf(const Row& row) const {
    return std::span(entries).subspan(row.first, row.size);
  }
  // Of the stacks on which any function matches in part; the base does not count.
  Value Matching(const Pattern& pattern) const;
  std::size_t MemoryBytes() const;

  ProfileType type;
  TimeRange range = TimeRange::None();
  Value total;
  std::optional<Int128> base_total;  // Set in a comparison.
  std::vector<std::string> names;
  std::vector<Entry> entries;
  std::vector<Row> rows;
  std::vector<std::string> notes;

  // For a comparison, from the diff of the same samples: what the base's values are multiplied by
  // to stand beside the new ones, and the functions whose own value changed beyond noise.
  double base_factor = 1;
  std::vector<std::string> changed;
};

}  // namespace pilotlight
