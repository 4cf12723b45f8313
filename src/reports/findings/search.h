#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/own/work.h"
#include "reports/findings/findings.h"

// What the finders share.
namespace pilotlight {

// One type of one source under search.
struct Search {
  Querier& querier;
  ProfileType type;
  Selection selection;  // Names the type, and has a bounded range.
  Findings& results;
  bool every_type = false;  // The user named none.

  // The selection, narrowed to `range` and to the samples that have these values of these labels.
  Selection Narrow(std::span<const std::string> names, std::span<const std::string> values,
                   TimeRange range) const;
  // The end of the selection's range, with a note if that is not all of it.
  TimeRange Latest(Duration length, std::string_view sought) const;
  // As Narrow, but `range` may reach outside the selection's, for what is usual.
  Selection Around(std::span<const std::string> names, std::span<const std::string> values,
                   TimeRange range) const;
  Selection Around(const ServiceId& service, TimeRange range) const;
  // With as much before and after it as the source has.
  TimeRange Widened(TimeRange range, Duration by) const;
  // The single samples of `wanted`, with a note if they are too many or have partly expired.
  Result<Batch> ReadSamples(Selection wanted, std::string_view sought) const;
  // Says that `sought` could not be looked for in a service. Equal reasons share one line.
  void Skip(const ServiceId& service, std::string_view sought, std::string_view reason) const;
  // A finding that is linked to its evidence.
  Finding Start(Finding::Kind kind, const Selection& evidence, ServiceId service) const;
};

// Each adds to `search.results`.
Result<> FindRegressions(const Search& search);
Result<> FindContention(const Search& search);
Result<> FindCollection(const Search& search);
Result<> FindThrottling(const Search& search);
Result<> FindLockStalls(const Search& search);  // And deadlocks.
Result<> FindOtherStalls(const Search& search);
Result<> FindSlowWaits(const Search& search);
Result<> FindSpikes(const Search& search);
Result<> NoteMissingWaits(const Search& search);

// Another type of the same processes: without the filter, and the conditions that pick waits.
Selection OfProcesses(const Selection& selection, std::string_view type);

using LabelValues = std::vector<std::string>;
LabelValues ValuesOf(const Dictionary& dictionary, LabelSetId labels,
                     std::span<const std::string> names);

// The samples that share some labels' values.
struct Group {
  Value value;
  TimeRange seen = TimeRange::None();  // From its first time block to the end of its last.
  std::vector<const Profile::Row*> rows;
};
std::map<LabelValues, Group> GroupRows(const Profile& profile, std::span<const std::string> names);

// Indexed by stack: the own function that each is charged to, or nothing if it is no work.
std::vector<std::string> BlamedFunctions(const Profile& profile, const OwnCode& own);

// What an own function is to blame for, with the libraries that it called.
struct Blame {
  double amount = 0;
  std::vector<std::string> heaviest_stack;
  bool is_work = false;  // Of that stack.
};
using Blames = std::map<std::string, Blame>;
Blames BlameFunctions(const Profile& profile, std::span<const Profile::Row* const> rows,
                      const OwnCode& own);
Blames BlameFunctions(const Profile& profile, const OwnCode& own);
// `blames` must not be empty.
const Blames::value_type& MostBlamed(const Blames& blames);

// Whether so many threads are one or several that never do anything else.
bool IsWholeThreads(double threads);

// "api: ", "prod/api: ", or nothing for samples without a service.
std::string ServicePrefix(const ServiceId& service);

}  // namespace pilotlight
