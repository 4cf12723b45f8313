#pragma once

// SQL that cuts the rows of `samples` at the edges of a range and its blocks.

#include <string>
#include <string_view>

#include "profile/query.h"

namespace pilotlight::store::clickhouse {

// Where a row's span ends, as SpanOf has it.
inline constexpr std::string_view kSumEnd = "(time + greatest(span, toInt64(1)))";
inline constexpr std::string_view kGaugeEnd = "(time + greatest(span, toInt64(1000000)))";

// The start of the block that holds `time`, which is within `range`.
std::string BlockSql(std::string_view time, TimeRange range, const Split& split);

// A row is joined with the numbers up to `count`. Each gives one piece of its span, in one block.
struct Pieces {
  std::string count;
  std::string block;
  std::string from;
  std::string to;
};

// Without `at_blocks` there is one piece, in the block where it starts.
Pieces CutSpan(std::string_view end, std::string_view number, TimeRange range, const Split& split,
               bool at_blocks);

// The six value columns, summed over what PartOf gives each piece of a sum.
std::string SumsOfParts(const Pieces& pieces);

// Two sorted arrays, `starts` and `ends`: the union of the spans of each group's rows.
inline constexpr std::string_view kUnitedSpans =
    "arrayFilter((start, earlier) -> start > earlier,"
    " arraySort(groupArray(span_start)) AS all_starts,"
    " arrayPushFront(arrayPopBack(arraySort(groupArray(span_end)) AS all_ends), all_starts[1] - 1))"
    " AS starts,"
    " arrayFilter((stop, later) -> stop < later, all_ends,"
    " arrayPushBack(arrayPopFront(all_starts), all_ends[-1] + 1)) AS ends";

}  // namespace pilotlight::store::clickhouse
