#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/flags.h"
#include "profile/own_code.h"
#include "profile/selector.h"

namespace pilotlight {

// --focus and --ignore. A pattern may match any part of any function's name on a stack.
struct StackFilter {
  std::vector<Pattern> focus;   // Keeps only the stacks that match all of these.
  std::vector<Pattern> ignore;  // Drops the stacks that match any.

  bool empty() const { return focus.empty() && ignore.empty(); }
  // Indexed by stack.
  std::vector<bool> Kept(const Dictionary& dictionary) const;
};

// The samples that a report is about.
struct Selection {
  std::string type;  // Empty for the source's default; see ChooseType.
  Selector selector;
  TimeRange range;
  StackFilter filter;
  // A gauge is averaged over all the time in which its type was observed, so that parts add up to
  // the whole. With this, over the time that has selected snapshots: a process's size while it ran.
  bool while_observed = false;
  OwnCode own;  // For the analysis of what is read, and so no part of Key.

  Selection Unfiltered() const { return {type, selector, range, {}, while_observed, own}; }
  Selection OfType(std::string_view name) const {
    return {std::string(name), selector, range, {}, while_observed, own};
  }
  Selection With(Matcher matcher) const;
  // Equal for equal selections only.
  std::string Key() const;
};

// A selection as users give it, whose times may be relative. Querier::Resolve makes it a Selection.
struct SelectionOptions {
  std::string type;
  std::optional<Selector> where;
  std::optional<TimeSpec> from;
  std::optional<TimeSpec> to;
  StackFilter filter;
  OwnCode own;

  // -t, --where, --from, --to, --focus, --ignore, --own and --only-own.
  void Declare(Flags& flags);
};

}  // namespace pilotlight
