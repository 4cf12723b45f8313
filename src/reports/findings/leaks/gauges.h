#pragma once

// The gauges in which a leak can show, and how one process's history is read from them.

#include <optional>
#include <string>
#include <vector>

#include "analysis/statistics/steady_growth.h"
#include "reports/findings/search.h"

namespace pilotlight::leaks {

// Growth must last this long. A cache that fills at an even rate looks like a leak until it is
// full, so this is as long as still gives an answer within two minutes.
inline constexpr Duration kProbation = 80s;
// Where there will be no more data, or other evidence already shows a leak.
inline constexpr Duration kShortProbation = 5s;

struct Gauge {
  // For memory, the best evidence first.
  enum class Role { kStacks, kLiveHeap, kResident, kTasks };

  ProfileType type;
  Role role{};

  // Nothing for a type that cannot show a leak.
  static std::optional<Gauge> Of(const ProfileType& type);
  GrowthRule Rule(Duration probation) const;
};

// The values of these name a process.
const std::vector<std::string>& ProcessLabels();
enum ProcessLabel { kService, kNamespace, kHost, kPid };

// Of one process, or of all that `search` selects if `process` is empty. Pages of files come and go
// with the page cache, so `rss` is without them. Stacks are without garbage that no collection has
// yet looked at.
Selection SelectGauge(const Search& search, const Gauge& gauge, const LabelValues& process,
                      TimeRange range);

// One gauge of one process. Recent levels are seconds apart, and older ones minutes or hours.
class GaugeHistory {
 public:
  // The levels below one function, when it is called in one way.
  struct Path {
    std::string function;            // Empty if the samples have no stack, or none was observed.
    std::vector<std::string> stack;  // Root first: the heaviest.
    double weight = 0;               // Of that stack.
    std::vector<Level> levels;
  };

  // Stacks are read only `with_stacks`; without them there is one path.
  static Result<GaugeHistory> Read(Querier& querier, const Selection& selection, bool with_stacks);

  TimeRange life() const { return life_; }
  const std::vector<Path>& paths() const { return paths_; }
  bool has_counts() const { return has_counts_; }

  std::vector<Level> Sum(std::span<const Path* const> paths) const;
  std::vector<Level> Total() const;
  Time At(double seconds) const;

 private:
  using PathNumbers = std::map<std::vector<std::string>, std::size_t>;
  void Append(const Profile& profile, const Selection& selection, PathNumbers& numbers);

  TimeRange life_ = TimeRange::None();
  std::vector<Level> zeros_;  // At the times of every path's levels.
  std::vector<Path> paths_;
  bool has_counts_ = true;
};

}  // namespace pilotlight::leaks
