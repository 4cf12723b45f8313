#pragma once

// Which stored samples make up an answer.
//
// `wall` is derived: `cpu`, `runqueue` and `offcpu` together, with what was pushed or imported
// under that name.
//
// A service that is captured and also runs an SDK has its `cpu`, `wall` and `lock` stored twice.
// What it pushed is left out for each host and minute where the selection has captured samples too,
// unless the selector names `source`. So a label that only pushed samples have, such as a span's
// id, still finds them.

#include <string_view>
#include <vector>

#include "profile/source.h"

namespace pilotlight {

struct Subquery {
  Query query;
  std::string_view state;  // For `wall`, the label that its samples get.
};

std::vector<ProfileType> WithDerivedTypes(std::vector<ProfileType> stored);

// A query for each stored type behind the query's.
std::vector<Subquery> ExpandDerivedType(const Catalog& stored, const Query& query);

// Queries that together select what counts, and no sample twice. `query` names its type.
Result<std::vector<Subquery>> PlanQuery(Source& source, const Catalog& stored, const Query& query);

}  // namespace pilotlight
