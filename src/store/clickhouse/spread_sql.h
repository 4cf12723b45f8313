#pragma once

// SQL that sums samples, and cuts them at the edges of a range and its blocks.

#include <array>
#include <string>
#include <string_view>

#include "profile/query.h"

namespace pilotlight::store::clickhouse {

// The columns that a row adds to a sum, and the sums of those.
inline constexpr std::string_view kValueColumns = "sum0, sum1, sum2, sum3, observations, variance";
inline constexpr std::string_view kValueSums =
    "sum(sum0), sum(sum1), sum(sum2), sum(sum3), sum(observations), sum(variance)";

// Where a row's span ends, as SpanOf has it.
inline constexpr std::string_view kSumEnd = "(time + greatest(span, toInt64(1)))";
inline constexpr std::string_view kGaugeEnd = "(time + greatest(span, toInt64(1000000)))";

// The start of the block that holds `time`, which is within `range`.
std::string BlockSql(std::string_view time, TimeRange range, const Split& split);

// Some rows that are single samples.
struct SampleRows {
  std::string table;
  std::string condition;
  Duration max_span{};  // Says how far back to look.
  std::string filter;   // " AND ...", for a condition that is too costly to repeat.

  // The condition for those that reach into `range`, but for the filter. `end` is as above.
  std::string Reaching(TimeRange range, std::string_view end) const;
  // "TABLE WHERE ...", for the same.
  std::string From(TimeRange range, std::string_view end) const;
};

// The parts of "SELECT `block`, `values` FROM `from` GROUP BY ...".
struct Summed {
  std::string block;
  std::string values;  // As kValueSums.
  std::string from;
};

// Samples of a sum. Most lie within the range and one block, and need none of the arithmetic of the
// rest, so there are two statements.
std::array<Summed, 2> SumSamples(const SampleRows& rows, TimeRange range, const Split& split);

// If there are blocks, each sample is joined with the numbers up to its count of pieces, as `turn`.
// Each gives the piece of its span that is in one block.
struct Pieces {
  std::string block;
  std::string start;
  std::string end;
  std::string from;  // What follows FROM.
};
Pieces CutGauges(const SampleRows& rows, TimeRange range, const Split& split);

// The six value columns of a gauge, summed over its pieces times the milliseconds that each lasts.
// A snapshot counts in its first piece.
std::string WeightedSums(const Pieces& pieces);

// The two label columns, as `kept_names` and `kept_values`, with only the labels whose `name`
// passes the condition.
std::string KeptLabels(std::string_view condition);
inline constexpr std::string_view kAllLabels =
    "label_names AS kept_names, label_values AS kept_values";

// Two sorted arrays, `starts` and `ends`: the union of the spans of each group's rows.
inline constexpr std::string_view kUnitedSpans =
    "arrayFilter((start, earlier) -> start > earlier,"
    " arraySort(groupArray(span_start)) AS all_starts,"
    " arrayPushFront(arrayPopBack(arraySort(groupArray(span_end)) AS all_ends), all_starts[1] - 1))"
    " AS starts,"
    " arrayFilter((stop, later) -> stop < later, all_ends,"
    " arrayPushBack(arrayPopFront(all_starts), all_ends[-1] + 1)) AS ends";

// The condition under which the span of a sum that is no measure is part of Profile::covered.
// Captured waits have countless spans, and the capture's measures say when it ran.
std::string IsNotCaptured();

}  // namespace pilotlight::store::clickhouse
