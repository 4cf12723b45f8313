#pragma once

// The SQL of a query. Where there are several statements, their rows together are the answer.

#include <string>
#include <vector>

#include "store/clickhouse/plan.h"

namespace pilotlight::store::clickhouse {

using Statements = std::vector<std::string>;

// Gives a run, or zero for the pending batches, and the first and last moment at which it observed
// the type. Every run that has its rows is among them.
Statements SelectObserved(const Plan& plan, const ProfileType& type);

// Gives each label's name and value. `types` is not empty.
Statements SelectLabels(const Plan& plan, std::span<const ProfileType> types);

// Gives time, span, scale, label names and values, stack, and the value's columns.
Statements SelectSamples(const Plan& plan, const ProfileType& type, std::size_t limit);

// Gives the same columns, with a block for the time. A sum's span is zero. That of a gauge is the
// nanoseconds by which to multiply its value.
Statements SelectSums(const Plan& plan, const ProfileType& type, const Split& split,
                      bool with_stacks);
// The same for Plan::LooseMinutes, with a minute for the time.
Statements SelectLooseMinutes(const Plan& plan, const ProfileType& type, const Split& split,
                              bool with_stacks);

// Gives pairs of arrays, the starts and the ends of the times that samples cover.
Statements SelectCoverage(const Plan& plan, const ProfileType& type);

}  // namespace pilotlight::store::clickhouse
