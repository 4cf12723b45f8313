#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "base/memory_budget.h"
#include "base/time.h"
#include "profile/selector.h"

namespace pilotlight {

// Which samples.
struct Query {
  std::string type;  // Empty for the source's default; see ChooseType.
  Selector selector;
  TimeRange range;
  std::stop_token cancel;           // Once stopped, the source soon answers kCancelled.
  MemoryAccount* memory = nullptr;  // Charged for what the answer holds while it is built.
};

// What an answer keeps apart. The default merges everything.
struct Split {
  // Time blocks of this length. A source that has only coarser data there says so in its notes.
  Duration step{};
  // Blocks start at `origin` plus a multiple of `step`.
  Time origin{};
  std::vector<std::string> labels;
  bool all_labels = false;
  // The reader goes by functions alone, so a source may drop a named frame's address, line and
  // build. The stacks of many builds and call sites then come as one.
  bool by_function = false;
  // Of a sum with a span, the part within the range counts. With this it is spread over the blocks
  // too. Without, a source may put it into any blocks that it reaches, which gives fewer rows.
  bool spread = false;
  // A gauge's rows are then not averages, but values times the nanoseconds that they held for.
  bool integrate = false;
  // Asks for Profile::covered.
  bool coverage = false;

  // The start of the block that holds `time`; the epoch if there are no blocks.
  Time BlockOf(Time time) const {
    if (step == Duration::zero()) return {};
    const Duration shift = origin.time_since_epoch() % step;
    return FloorTime(time - shift, step) + shift;
  }
};

}  // namespace pilotlight
