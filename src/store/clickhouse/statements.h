#pragma once

// The SQL of a query.

#include <string>
#include <vector>

#include "profile/query.h"
#include "store/clickhouse/rollups.h"

namespace pilotlight::store::clickhouse {

// The part of the tables that a reader sees.
struct View {
  Time horizon;         // What is older has expired.
  std::string visible;  // " AND ...", a condition on the rows of `samples`; or empty.
};

class Statements {
 public:
  Statements(const Schema& schema, const View& view, const Query& query);

  // The query's range, without what has expired.
  TimeRange range() const { return range_; }
  std::uint32_t first_day() const { return DayOf(range_.from); }

  // Gives the first and last moment at which `type`, or if it is empty any, was observed, and the
  // length of the longest batch that reaches into the range.
  std::string Observed(std::string_view type) const;
  // Pass that length before asking for any statement below: it says how far back they must look.
  void SetMaxSpan(Duration longest) { max_span_ = longest + 1ms; }

  // Gives each name and value. `types` is not empty.
  std::string Labels(std::span<const ProfileType> types) const;
  // Gives time, span, scale, label names and values, stack, and the value's columns.
  std::string Samples(const ProfileType& type, std::size_t limit) const;

  // Together they give block, held, role, scale, label names and values, stack, and the value's
  // columns. `runs` is from CurrentRuns. For a sum, held and role are zero. For a gauge, held is
  // the nanoseconds for which the value held, and a row of role 1 has no value but says that some
  // snapshot held from `block` on.
  std::vector<std::string> Sums(const ProfileType& type, const Split& split, bool with_stacks,
                                const Runs& runs) const;
  // For a sum. Together they give pairs of arrays, the starts and the ends of Profile::covered.
  std::vector<std::string> Coverage(const ProfileType& type, const Runs& runs) const;
  // Whether Sums has any use for runs.
  bool SuitsRollups(const ProfileType& type, const Split& split) const;

 private:
  std::string Selected(const ProfileType& type, TimeRange range) const;
  std::string GaugeSums(const ProfileType& type, const Split& split, bool with_stacks) const;

  const Schema& schema_;
  const View& view_;
  const Query& query_;
  TimeRange range_;
  Duration max_span_ = 1ms;
  std::string selector_;  // " AND ..." for each matcher.
};

}  // namespace pilotlight::store::clickhouse
