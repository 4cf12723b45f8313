#pragma once

#include <ctime>

#include "base/time.h"

namespace pilotlight {

// What the calling thread has used so far.
inline Duration ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1s * time.tv_sec + 1ns * time.tv_nsec;
}

}  // namespace pilotlight
