#pragma once

#include <array>
#include <string>
#include <vector>

#include "profile/service_id.h"
#include "query/querier.h"

namespace pilotlight {

// A moment at which a service's code may have changed.
struct Deploy {
  enum class Kind {
    kRelease,   // Its version, revision or binary changed.
    kRollback,  // To one that ran before.
    kRestart,   // No label changed, but scripts and jars may have.
  };
  // The samples of what ran on one side of it.
  struct Side {
    std::string release;  // "version 1.4" or "revision 3f2a9c1"; empty if it has neither.
    Selector where;
    TimeRange range;
  };

  Kind kind = Kind::kRestart;
  ServiceId service;
  Time time;
  Side before;
  Side after;
  bool other_program = false;  // The executables' names differ.

  // "version 1.5", "the rollback to version 1.4", "the restart at 14:02:31 UTC".
  std::string Name() const;
};

inline constexpr std::array<std::string_view, 3> kDeployKindNames{"release", "rollback", "restart"};

struct Deploys {
  std::vector<Deploy> deploys;  // The earliest first.
  std::vector<std::string> notes;
};

// Those within the selection's range, or up to `earlier` before it. The filter does not apply.
Result<Deploys> QueryDeploys(Querier& querier, const Selection& selection, Duration earlier = {});

}  // namespace pilotlight
