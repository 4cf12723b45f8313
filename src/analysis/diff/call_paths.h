#pragma once

#include <map>
#include <string>
#include <vector>

#include "profile/own_code.h"
#include "profile/profile.h"

namespace pilotlight {

// One side's samples by their chain of own functions, in equal blocks of time.
struct CallPaths {
  struct Use {
    std::vector<double> by_block;  // In the type's unit.
    double variance = 0;           // Of their sum.
    bool is_own = true;
    bool is_runtime = false;  // Its own threads, such as a collector's.
    std::vector<std::string> heaviest_stack;
    double heaviest = 0;

    double amount() const;
    void Add(const Use& other);
  };

  // Leaves out start-up work, and the blocks before it has died down. `range` is whole blocks.
  static CallPaths Of(const Profile& profile, TimeRange range, const OwnCode& own);

  double amount() const;

  std::map<std::vector<std::string>, Use> paths;  // Root first.
  TimeRange range;
  std::size_t blocks = 0;
  double seconds = 0;  // In which the service was observed.
};

// Takes from both sides what runs only now and then, whose amount depends on where a side is cut.
void DropPeriodicJobs(CallPaths& base, CallPaths& next);

// Whether a fair part of the base is in functions that the new side has too.
bool IsSameProgram(const CallPaths& base, const CallPaths& next);

}  // namespace pilotlight
