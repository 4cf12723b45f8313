#pragma once

// The SQL of a query.

#include <map>
#include <string>
#include <vector>

#include "profile/query.h"
#include "store/clickhouse/schema.h"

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

  // Gives the first and last moment at which `type`, or if it is empty any, was watched.
  std::string Watched(std::string_view type) const;
  // Gives each name and value. `types` is not empty.
  std::string Labels(std::span<const ProfileType> types) const;
  // Gives time, span, scale, label names and values, stack, and the value's columns.
  std::string Samples(const ProfileType& type, std::size_t limit) const;

  // Together they give block, held, role, scale, label names and values, stack, and the value's
  // columns. `runs` is from CurrentRuns. For a sum, held and role are zero. For a gauge, held is
  // the nanoseconds for which the value held, and a row of role 1 has no value but says that some
  // snapshot held from `block` on.
  std::vector<std::string> Sums(const ProfileType& type, const Split& split, bool with_stacks,
                                const std::map<std::uint32_t, std::uint64_t>& runs) const;
  // Whether Sums has any use for runs.
  bool SuitsRollups(const ProfileType& type, const Split& split) const;

 private:
  std::string Selected(const ProfileType& type) const;
  std::string FromSamples(const ProfileType& type) const;
  std::string BlockOf(std::string_view time, const Split& split) const;
  std::string GaugeSums(const ProfileType& type, const Split& split, bool with_stacks) const;

  const Schema& schema_;
  const View& view_;
  const Query& query_;
  TimeRange range_;
  std::string selector_;  // " AND ..." for each matcher.
};

}  // namespace pilotlight::store::clickhouse
