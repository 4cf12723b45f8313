#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/result.h"
#include "profile/source.h"

namespace pilotlight {

// --focus and --ignore. A pattern may match any part of any function's name on a stack.
struct StackFilter {
  std::optional<Pattern> focus;   // Keeps only the stacks that match.
  std::optional<Pattern> ignore;  // Drops the stacks that match.

  bool empty() const { return !focus && !ignore; }
  void Apply(Profile& profile) const;
  void Apply(Batch& batch) const;
};

// The samples that an analysis looks at.
struct Selection {
  Query query;
  StackFilter filter;
};

// A selection as users write it, in flags or in a URL. An empty member selects everything.
struct SelectionText {
  std::string type;
  std::string where;
  std::string from;
  std::string to;
  std::string focus;
  std::string ignore;
};

// What does not parse is a kUsage error that names the parameter, after `prefix` ("--" for flags).
// The source is asked only for times relative to the data's start.
Result<Selection> ResolveSelection(Source& source, const SelectionText& text,
                                   std::string_view prefix = "", Time now = Now());

// As the Source's Merge, Totals and Samples, with the filter applied.
Result<Profile> ReadProfile(Source& source, const Selection& selection, const Split& split = {});
// Likewise, for a reader that needs no addresses and lines. It can be many times smaller.
Result<Profile> ReadFunctions(Source& source, const Selection& selection, Split split = {});
Result<Profile> ReadTotals(Source& source, const Selection& selection, const Split& split = {});
Result<Batch> ReadSamples(Source& source, const Selection& selection, std::size_t limit);

// One line on why the selection has no samples, and what to change.
std::string ExplainEmpty(Source& source, const Selection& selection);

}  // namespace pilotlight
